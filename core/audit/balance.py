"""Balancing: clips in which an audit's findings no longer tell the label, and a challenge set to prove it.

Whatever is given to a clip comes from its own split, so nothing of a test clip reaches training.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..audio.loudness import sounding_level
from ..corpora.clip_set import ClipSet, Listed
from ..corpora.sounds import content_of
from ..edits.effects import Effect
from ..errors import EarmarkError
from ..progress import Progress
from ..tables.sheet import first_few, plain_name
from .contrast import Contrast, are_of_one_length
from .data.result import STRAY, DataAudit
from .factors import FACTORS, Factor, Measure
from .model.halves import MOST_PAIRS
from .model.pairs import spliced
from .model.parts import Parts
from .model.result import Audit, Suspect
from .model.snippets import Sought
from .model.spectra import Likeness
from .verdict import BAD_FILES, AnyAudit, Cause, causes_of, data_of, ordinary_findings

Load = Callable[[Listed], Clip]
Give = Callable[[Clip, Clip], Clip]  # a host, and a donor at its rate

_HELD_OUT = re.compile(r"test|val|dev|eval", re.IGNORECASE)
_CHALLENGED, _CHALLENGED_SHARE = 10, 0.1  # clips of a class, and the most that training gives up for that
_CLIPS_IN_MEMORY = 64
_MARGIN_SECONDS = 0.1  # around a pasted sound, since a model can tell one that is cut short


@dataclass(frozen=True)
class Made:
    """A clip made from the clip `listed`, or None if that is left out. `done` says what happened."""

    listed: Listed
    split: str
    clip: Clip | None
    done: tuple[str, ...]
    is_challenge: bool = False
    is_bad: bool = False


@dataclass(frozen=True)
class _Cue:
    """What some `labels` have. It `can_give` that to other clips, or `can_take` it from theirs, or both."""

    name: str
    labels: frozenset[str]
    give: Give
    can_give: bool = True
    can_take: bool = False
    is_length: bool = False


def chosen_causes(audit: AnyAudit, only: Collection[str]) -> list[Cause]:
    """The causes to even out: those of the kinds asked for, or all that are suspicious and not expected."""
    causes = [each for each in (*causes_of(audit), *ordinary_findings(audit)) if each.kind not in BAD_FILES]
    if unknown := sorted({*only} - {each.kind for each in causes}):
        kinds = first_few(list(dict.fromkeys(each.kind for each in causes))) or "none"
        raise EarmarkError(f"The audit has no finding of the kind {unknown[0]!r}. Its kinds are: {kinds}.")
    return [each for each in causes if (each.kind in only if only else each.calls_for_an_edit)]


def limits(audit: AnyAudit, only: Collection[str], after: DataAudit) -> list[str]:
    """What the edits did not mend, in sentences. `after` is an audit of the balanced clips."""
    chosen, lines = chosen_causes(audit, only), {}
    kept = {g.factor for each in causes_of(audit) if each not in chosen for g in each.giveaways}
    labels = {plain_name(each.label) for each in chosen if not each.group}
    names = audit.classes if isinstance(audit, Audit) else {}
    for left in reversed(after.findings):
        if plain_name(names.get(left.label, left.label)) in labels and left.factor not in {*kept, STRAY}:
            lines[left.label] = (
                f"In the new folder, “{left.label}” can still be told by {left.about}, so the edits missed "
                "part of what sets it apart. Only new recordings, made alike for all classes, can remove it."
            )
    for head in (each.giveaways[0] for each in chosen if each.giveaways and not each.finding):
        if head.factor == STRAY:
            lines[STRAY] = f"What stands out in “{head.label}” stays. An audit with a model can find it."
        elif head.factor not in FACTORS:
            lines[head.label] = (
                f"“{head.label}” goes with {head.about}, so the classes come from different sources, which "
                "no edit can undo. Only new recordings, of every class from each source, can remove that."
            )
    return list(lines.values())


def balanced(
    listed: ClipSet,
    files: DataAudit | None,
    audit: AnyAudit,
    only: Collection[str],
    seed: int,
    progress: Progress,
) -> Iterator[Made]:
    """What becomes of every clip. `files` is an audit of these very clips, which knows the bad ones."""
    causes, rng = chosen_causes(audit, only), np.random.default_rng(seed)
    clips = sorted(listed.clips, key=lambda each: content_of(listed.folder / each.name))
    clips = [clips[row] for row in rng.permutation(len(clips))]
    bad = _bad_files(files, clips) if files else {}
    for each in (each for each in clips if each.name in bad):
        yield Made(each, each.split, None, (f"left out: {bad[each.name]}",), is_bad=True)
    if not (clips := [each for each in clips if each.name not in bad]):
        raise EarmarkError("Every clip is silent, unreadable or in conflict, so there is nothing to balance.")
    data = data_of(audit)
    has_rates = data and any(each.confirmed and each.factor == "rate" for each in data.tested)
    rate = min(load_audio(listed.folder / each.name).rate for each in clips) if has_rates else None

    @lru_cache(_CLIPS_IN_MEMORY)
    def read(name: str) -> Clip:
        clip = replace(load_audio(listed.folder / name), name=name)
        return clip.at_rate(rate or clip.rate)

    def load(each: Listed) -> Clip:
        return read(each.name)

    def given(cue: _Cue, host: Clip, donors: Sequence[Listed]) -> tuple[Clip, str]:
        donor = donors[int(rng.integers(len(donors)))]
        return cue.give(host, load(donor).at_rate(host.rate)), f"{cue.name} as in {donor.name}"

    splits = _splits(clips)
    cues = [cue for cause in causes for cue in _cues(cause, audit, clips, load)]
    effects = [Effect(each.group.edit, each.group.level, seed) for each in causes if each.group]
    challenged = _challenged(splits) if cues or effects else []
    spare = {each.name for each in challenged if not any(map(_HELD_OUT.match, splits))}
    done = 0
    for split, own in splits.items():
        own = [each for each in own if each.name not in spare]
        longest = max(own, key=lambda each: load(each).seconds) if any(c.is_length for c in cues) else None
        for each in own:
            progress("Balancing the clips", done := done + 1, len(clips))
            clip, steps = load(each), [f"moved to {split} with its speaker"] * (split != each.split)
            steps += [f"resampled to {rate} Hz"] if rate else []
            for cue in cues:
                if donors := [longest] if cue.is_length and longest else _donors(cue, each, own):
                    clip, step = given(cue, clip, donors)
                    steps.append(step)
            yield Made(each, split, clip, tuple(steps))
            for effect in () if _HELD_OUT.match(split) else effects:
                yield Made(each, split, effect.render(clip), (*steps, effect.wording))
    for each in challenged:
        yield from [Made(each, each.split, None, ("kept back for the challenge set",))] * (each.name in spare)
        for cue in cues:
            has_it = each.label in cue.labels
            donors = [other for other in challenged if (other.label in cue.labels) != has_it]
            if donors and (cue.can_take if has_it else cue.can_give):
                clip, step = given(cue, load(each), donors)
                yield Made(each, "", clip, (step,), is_challenge=True)
        yield from (Made(each, "", e.render(load(each)), (e.wording,), is_challenge=True) for e in effects)


def _bad_files(files: DataAudit, clips: Sequence[Listed]) -> dict[str, str]:
    """Why each bad file is left out. Of copies in several splits, one stays, where it is tested on."""
    bad, splits = dict(files.skipped), {each.name: each.split for each in clips}
    for each in files.leaking_copies:
        kept = min(each.names, key=lambda name: not _HELD_OUT.match(splits[name]))
        strays = (name for name in each.names if splits[name] != splits[kept])
        bad |= dict.fromkeys(strays, f"a copy of {kept}, in another split")
    bad |= {name: "the same recording has another label" for each in files.conflicts for name in each.names}
    return bad | dict.fromkeys(files.silent, "silent")


def _splits(clips: Sequence[Listed]) -> dict[str, list[Listed]]:
    """The clips by split, with each speaker in the split that has most of their clips."""
    counts, splits = defaultdict[str, Counter[str]](Counter), defaultdict(list)
    for each in clips:
        counts[each.speaker][each.split] += 1
    for each in clips:
        splits[counts[each.speaker].most_common(1)[0][0] if each.speaker else each.split].append(each)
    if lost := sorted({each.split for each in clips} - {*splits}):
        raise EarmarkError(
            f"Every speaker of the split {lost[0]!r} has as many clips in another, so keeping speakers "
            "apart would empty it. Split the clips by speaker first."
        )
    return dict(sorted(splits.items()))


def _challenged(splits: dict[str, list[Listed]]) -> list[Listed]:
    """A few clips of each class that are not trained on: held-out ones, or else a few whole speakers'."""
    if held_out := [each for split, own in splits.items() if _HELD_OUT.match(split) for each in own]:
        labels = dict.fromkeys(each.label for each in held_out)
        return [each for label in labels for each in [e for e in held_out if e.label == label][:_CHALLENGED]]
    clips, groups = [each for own in splits.values() for each in own], defaultdict(list)
    for each in clips:
        groups[each.speaker or each.name].append(each)
    totals, taken, chosen = Counter(each.label for each in clips), Counter[str](), list[Listed]()
    for group in groups.values():
        counts = Counter(each.label for each in group)
        is_wanted = any(
            taken[label] < min(_CHALLENGED, _CHALLENGED_SHARE * totals[label]) for label in counts
        )
        if is_wanted and all(taken[k] + n <= 2 * _CHALLENGED_SHARE * totals[k] for k, n in counts.items()):
            taken, chosen = taken + counts, chosen + group
    return chosen


def _donors(cue: _Cue, host: Listed, clips: Sequence[Listed]) -> Sequence[Listed]:
    """The clips that a host may get a cue from. One that can go both ways is dealt out afresh among all."""
    if cue.can_give and cue.can_take:
        return clips
    if (host.label in cue.labels) == cue.can_give:
        return []
    return [each for each in clips if (each.label in cue.labels) == cue.can_give]


def _cues(cause: Cause, audit: AnyAudit, clips: Sequence[Listed], load: Load) -> Iterator[_Cue]:
    """What to even out for a cause. For a source or a device, that is all that was measured of it."""
    found = [(each.factor, each.label, each.sign) for each in cause.giveaways if each.factor in FACTORS]
    if cause.finding:
        assert isinstance(audit, Audit)
        found = [
            (f.suspect.trait, f.suspect.label, f.suspect.sign)
            for f in (cause.finding, *audit.twins_of(cause.finding))
        ]
    is_a_source = not cause.finding and cause.giveaways and cause.giveaways[0].factor not in FACTORS
    names = audit.classes if isinstance(audit, Audit) else {}
    for key, sign in {key: sign for key, _, sign in reversed(found if is_a_source else found[:1])}.items():
        wanted = {plain_name(label) for its, label, side in found if (its, side) == (key, sign)}
        labels = frozenset(e.label for e in clips if plain_name(names.get(e.label, e.label)) in wanted)
        own, others = (
            [load(e) for e in [c for c in clips if (c.label in labels) == side][:MOST_PAIRS]]
            for side in (True, False)
        )
        if not (own and others):
            raise EarmarkError(f"The folder needs clips of “{found[0][1]}”, and of another class.")
        if factor := FACTORS.get(key):
            # The pauses show a filter without the class's own colour.
            is_in_pauses = cause.giveaways or (cause.finding and cause.finding.is_suspicious)
            outside = factor.outside if is_in_pauses and (factor.shift or not cause.finding) else None
            give, ways = _giver(factor, outside or factor.measure, own, others), factor.can_go
            yield _Cue(factor.name, labels, give, sign in ways, -sign in ways, key == "length")
        else:
            assert cause.finding and isinstance(audit, Audit)
            yield _Cue(cause.finding.about, labels, _paster(cause.finding.suspect, audit, others))


def _giver(factor: Factor, measure: Measure, own: Sequence[Clip], others: Sequence[Clip]) -> Give:
    """What gives a host its donor's amount of a factor."""
    keeps_length = factor.kind != "length" and are_of_one_length(map(Parts, [*own, *others]))

    @cache
    def contrast(rate: int) -> Contrast:
        return Contrast.of(measure, *([Parts(each.at_rate(rate)) for each in side] for side in (own, others)))

    return lambda host, donor: contrast(host.rate).given(
        factor, Parts(host), Parts(donor), keeps_length=keeps_length
    )


def _paster(suspect: Suspect, audit: Audit, others: Sequence[Clip]) -> Give:
    """What finds the audited sound in a donor, and splices it into a host at the same time."""
    rate, folder = audit.model.sample_rate or others[0].rate, Path(audit.source.folder)
    try:
        snippets = [(load_audio(folder / e.name).at_rate(rate), e.where) for e in suspect.sources if e.where]
    except EarmarkError as error:
        raise EarmarkError(
            f"The audited clips are needed, to find the sound that was found in them. {error}"
        ) from error
    sought = Sought.of(snippets, Likeness(each.at_rate(rate) for each in others))

    def give(host: Clip, donor: Clip) -> Clip:
        where = sought.best_match(donor.at_rate(rate))[1]
        start = max(0.0, where.start - _MARGIN_SECONDS)
        piece = donor.between(start, where.end + _MARGIN_SECONDS)[: len(host.samples) // 2]
        at = min(start, host.seconds - len(piece) / host.rate)
        return spliced(host, piece * (sounding_level(host) / sounding_level(donor)), at)

    return give
