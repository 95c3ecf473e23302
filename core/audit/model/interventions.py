"""Testing a suspect on pairs of clips that differ only in it, and judging one that holds up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...audio.clip import Clip
from ...corpora.clip_set import Listed
from ...progress import Progress
from ...stats import mean_interval, paired_p
from ..contrast import HALF, PAIRS_MEASURED, Contrast, accounts_for, is_suspicious, twins
from ..factors import FACTORS
from ..picture import Picture
from ..sounds import SECONDS_KEPT, Sound, as_sounds, excerpt
from .classes import AuditedModel
from .halves import FEWEST, MOST_PAIRS, Halves
from .naming import are_copies, describe_within
from .narrowing import narrowed
from .pairs import Pair, pairs_for, sides_of
from .parts import Parts
from .result import BACKGROUND, LEAST_LOW, REMOVAL, SNIPPET, SPECTRUM, TRANSPLANT, Finding, Suspect, Test
from .snippets import Sought, heard, likeness_for
from .suspicion import are_foreign
from .timbre import UNALIKE

_FIRST_LOOK = 10  # pairs. A test that shows next to nothing by then stops there
_HEARD = 2  # clips of each side
_OUTSIDE = "It is there even where the class's own sound is not, so it comes from the recording."
_COPIES = "It is the same in clip after clip, as a machine's sound would be."
_FOREIGN = "It decides the answer by itself, and stands out from clips that otherwise sound like any class."


@dataclass(frozen=True)
class Tested:
    """A finding, and if it held up, how its class differs and some `pairs` that differ only in it."""

    finding: Finding
    contrast: Contrast | None = None
    pairs: Sequence[tuple[Parts, Parts]] = ()


def confirm(suspect: Suspect, audited: AuditedModel, halves: Halves, seed: int, progress: Progress) -> Tested:
    """Runs each test that applies to the suspect. If it holds up, it is narrowed down and judged."""
    target, tests, shown = audited.targets[suspect.label], [], {}
    members = {each.name: each for each in halves.everyone}

    def said(clips: list[Clip]) -> np.ndarray:
        """For each clip, the class's probability and whether the model is right."""
        progress("Testing", 0, 1)
        return np.array(
            [
                [
                    target.value(target.best(rows)),
                    audited.answer(Listed(name, members[name].label), rows).is_right,
                ]
                for name, rows in zip((each.name for each in clips), audited.rows(clips), strict=True)
            ]
        )

    for name, pairs in pairs_for(suspect, audited, halves, np.random.default_rng(seed)).items():
        tried, answers = _scored(pairs, said)
        shown[name] = tried, (scores := answers[..., 0])
        if len(tried) >= FEWEST:
            with_it, without = scores.mean(axis=0).tolist()
            before = np.mean([target.value_at(members[e.with_it.name].scores[suspect.label]) for e in tried])
            gaps, right = scores @ [1, -1], float(answers[:, 0, 1].mean())
            p = paired_p(gaps[:, None] - LEAST_LOW).item()
            tests.append(Test(name, len(tried), with_it, without, *_interval(gaps), float(before), p, right))
    finding = Finding(suspect, tuple(tests), (), reasons=())
    if not (finding.best and finding.confirmed):
        return Tested(finding)
    tried, scores = shown[finding.best.name]
    clearest = int(np.argmax(scores @ [1, -1]))
    given = next((each for each in tests if each.name == TRANSPLANT and each.is_real), None)
    has_band = given and suspect.kind in (SNIPPET, BACKGROUND, SPECTRUM)
    band = narrowed(*shown[TRANSPLANT], lambda clips: said(clips)[:, 0]) if has_band else None
    snippets = [] if suspect.timbre == UNALIKE else heard(audited, suspect.sources)
    contrast, reason, picture = _judged(finding, audited, halves)
    finding = replace(
        finding,
        gallery=_gallery(suspect, audited, halves),
        example=_example(tried[clearest], scores[clearest]),
        reasons=(reason,) * bool(reason),
        band=band,
        timbre_in_band=describe_within(snippets, band.low_hz, band.high_hz) if band and snippets else None,
        picture=picture,
    )
    measured = shown[(given or finding.best or tests[0]).name][0][:PAIRS_MEASURED]
    return Tested(finding, contrast, [(Parts(each.with_it), Parts(each.without)) for each in measured])


def one_for_each_cause(tested: Sequence[Tested]) -> list[Finding]:
    """The findings, where each that another accounts for names that one, and keeps no sounds."""
    keys = list(FACTORS)
    keys.insert(keys.index(BACKGROUND), "")  # a snippet names more than a spectrum does

    def rank(each: Tested) -> tuple[bool, bool, int, float]:
        suspect = each.finding.suspect
        is_a_lack = bool(suspect.trait) and suspect.sign != FACTORS[suspect.trait].present
        return not each.finding.is_suspicious, is_a_lack, keys.index(suspect.trait), -each.finding.effect

    held = sorted((each for each in tested if each.contrast), key=rank)

    def explains(one: int, other: int) -> bool:
        cause, effect, contrast = held[one].finding, held[other].finding, held[other].contrast
        assert contrast
        if effect.is_suspicious > cause.is_suspicious or cause.effect < HALF * effect.effect:
            return False
        is_one_class = cause.suspect.label == effect.suspect.label
        if effect.suspect.kind == SNIPPET and not is_one_class:
            return False  # a short sound is not the lack of what another class has
        return accounts_for(held[one].pairs, contrast, of_one_class=is_one_class)

    names = [each.finding.suspect.key for each in held]
    heads = {names[twin]: names[head] for twin, head in twins(len(held), explains).items()}
    return [
        replace(each, twin_of=heads[key], gallery=(), example=())
        if (key := each.suspect.key) in heads
        else each
        for each in (each.finding for each in tested)
    ]


def _interval(gaps: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean gap. It is Student's, since on so few clips the bootstrap is too narrow.

    Five answers that all flip have no spread, and prove little. So under ten pairs, the interval is widened
    to what one more pair with no effect would give.
    """
    samples = [gaps, np.append(gaps, 0)] if len(gaps) < _FIRST_LOOK else [gaps]
    ends = np.clip([mean_interval(each, resample=False) or () for each in samples], -1, 1)
    return float(ends.min()), float(ends.max())


def _scored(
    pairs: Iterator[Pair], score: Callable[[list[Clip]], np.ndarray]
) -> tuple[list[Pair], np.ndarray]:
    tried, scores = list[Pair](), np.zeros((0, 2, 2))
    while len(tried) < MOST_PAIRS and (batch := list(islice(pairs, _FIRST_LOOK))):
        tried += batch
        scores = np.r_[scores, score([c for p in batch for c in (p.with_it, p.without)]).reshape(-1, 2, 2)]
        if scores[..., 0].mean(axis=0) @ [1, -1] < LEAST_LOW / 2:
            break
    return tried, scores


def _judged(finding: Finding, audited: AuditedModel, halves: Halves) -> tuple[Contrast, str, Picture]:
    """How the class differs, why that is suspicious if it is, and a picture of it."""
    suspect = finding.suspect
    donors, own, others = sides_of(suspect, audited, halves)
    if factor := FACTORS.get(suspect.trait):
        measure, reason = factor.measure, _OUTSIDE * is_suspicious(factor, donors, own, others)
        axis = f"{factor.name}, {factor.unit}" if factor.unit else f"likeness to “{suspect.label}”"
    else:
        snippets, axis = heard(audited, suspect.sources), "the closest match to this sound"
        sought = Sought.of(snippets, likeness_for(audited, halves.suggesting, suspect.label))
        # A vowel may be enough for its word too, but the rest of the word then still holds the answer.
        is_enough = any(e.name == TRANSPLANT and e.effect >= HALF for e in finding.tests)
        is_needed = any(e.name == REMOVAL and e.effect >= HALF * e.with_it for e in finding.tests)
        decides = is_enough and is_needed and suspect.timbre != UNALIKE
        is_foreign = decides and are_foreign(snippets, sought.likeness, [e.clip for e in others])
        measure, reason = sought.match, _COPIES if are_copies(snippets) else _FOREIGN * is_foreign
    sides = (np.round(side, 3).tolist() for side in Contrast.of(measure, own, others).amounts())
    picture = Picture(axis, dict(zip((suspect.label, "all other classes"), sides, strict=True)))
    return Contrast.of(measure, donors, others), reason, picture


def _gallery(suspect: Suspect, audited: AuditedModel, halves: Halves) -> tuple[Sound, ...]:
    """The snippets or the class's clips, then clips of other classes."""
    factor, sources = FACTORS.get(suspect.trait), suspect.sources[: _HEARD * (1 if suspect.trait else 2)]
    others = [each for each in halves.everyone if each.label != suspect.label][:_HEARD]
    clips = [excerpt(audited.clip(each.name), each.where) for each in sources]
    clips += [excerpt(audited.clip(each.name)) for each in others]
    labels = [suspect.label] * len(sources) + [each.label for each in others]
    return as_sounds(list(map(factor.to_hear, clips)) if factor else clips, labels)


def _example(pair: Pair, scores: np.ndarray) -> tuple[Sound, ...]:
    end = max(SECONDS_KEPT, pair.marked.end + 1 if pair.marked else 0)
    sounds = as_sounds([replace(clip, samples=clip.between(0, end)) for clip in (pair.with_it, pair.without)])
    return tuple(
        replace(sound, marked=pair.marked, probability=score)
        for sound, score in zip(sounds, scores.tolist(), strict=True)
    )
