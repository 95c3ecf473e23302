"""Testing a suspect on pairs of clips that differ only in it. Both are edited, so the editing cancels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.loudness import audible_span, sounding_level
from ...audio.regions import Region
from ...corpora.clip_set import Listed
from ...progress import Progress
from ...stats import mean_interval, paired_p
from ..contrast import HALF, PAIRS_MEASURED, Contrast, accounts_for, is_suspicious, twins, value_of
from ..factors import FACTORS
from ..picture import Picture
from ..sounds import SECONDS_KEPT, Sound, as_sounds, excerpt
from .classes import AuditedModel
from .halves import FEWEST, Halves, own_and_others
from .naming import describe_within, same_moment, sameness
from .narrowing import narrowed
from .pairs import MOST_PAIRS, Pair, are_of_one_length, refitted
from .parts import Parts
from .result import BACKGROUND, LEAST_LOW, REMOVAL, SNIPPET, SPECTRUM, TRANSPLANT, Finding, Suspect, Test
from .snippets import heard, likeness_for, usual_seconds, vectors_of
from .suspicion import foreignness
from .timbre import UNALIKE

_FIRST_LOOK = 10  # pairs. A test that shows next to nothing by then stops there
_HEARD = 2  # clips of each side
_FADE_SECONDS = 0.005
_FAINT = 0.01  # of the clip's level: the noise that takes a removed stretch's place
_PLACES_TRIED, _SIMILAR_LEVEL = 40, 4.0
_OUTSIDE = "It sets the class apart even where the class's own sound is not."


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

    def probabilities(clips: list[Clip]) -> np.ndarray:
        progress("Testing", 0, 1)
        return audited.probabilities(suspect.label, clips)

    def said(clips: list[Clip]) -> np.ndarray:
        """For each clip, the class's probability and whether the model is right."""
        progress("Testing", 0, 1)
        return np.array(
            [
                [
                    target.value(target.best(rows)),
                    audited.answer(Listed(c.name, members[c.name].label), rows).is_right,
                ]
                for c, rows in zip(clips, audited.rows(clips), strict=True)
            ]
        )

    for name, pairs in _interventions(suspect, audited, halves, np.random.default_rng(seed)).items():
        tried, answers = _scored(pairs, said)
        scores = answers[..., 0]
        shown[name] = tried, scores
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
    band = narrowed(*shown[TRANSPLANT], probabilities) if has_band else None
    snippets = [] if suspect.timbre == UNALIKE else heard(audited, suspect.sources)
    contrast, reasons, picture = _judged(suspect, audited, halves)
    finding = replace(
        finding,
        gallery=_gallery(suspect, audited, halves),
        example=_example(tried[clearest], scores[clearest]),
        reasons=tuple(filter(None, reasons)),
        band=band,
        timbre_in_band=describe_within(snippets, band.low_hz, band.high_hz) if band and snippets else None,
        picture=picture,
    )
    measured = shown[(given or finding.best or tests[0]).name][0][:PAIRS_MEASURED]
    return Tested(finding, contrast, [(Parts(each.with_it), Parts(each.without)) for each in measured])


def one_for_each_cause(tested: Sequence[Tested]) -> list[Finding]:
    """A finding that another accounts for stays among those tested, and names that one."""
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
        return accounts_for(
            held[one].pairs, contrast, of_one_class=cause.suspect.label == effect.suspect.label
        )

    heads = {
        held[a].finding.suspect.key: held[b].finding.suspect.key
        for a, b in twins(len(held), explains).items()
    }
    return [replace(each.finding, twin_of=heads.get(each.finding.suspect.key)) for each in tested]


def _interval(gaps: np.ndarray) -> tuple[float, float]:
    """Student's, since on so few clips the bootstrap is too narrow.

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


def _sides(
    suspect: Suspect, audited: AuditedModel, halves: Halves
) -> tuple[list[Parts], list[Parts], list[Parts]]:
    """The clips that suggested a suspect, then some of its class and of the others."""
    half = halves.everyone if suspect.trait else halves.confirming
    names = (
        dict.fromkeys(each.name for each in suspect.sources),
        *own_and_others(half, suspect.label, 2 * MOST_PAIRS),
    )
    donors, own, others = ([Parts(audited.clip(name)) for name in side] for side in names)
    return donors, own, others


def _judged(suspect: Suspect, audited: AuditedModel, halves: Halves) -> tuple[Contrast, list[str], Picture]:
    """How the class differs, why that is suspicious, and a picture of it."""
    donors, own, others = _sides(suspect, audited, halves)
    if factor := FACTORS.get(suspect.trait):
        measure, reasons = factor.measure, [_OUTSIDE * is_suspicious(factor, donors, others)]
        axis = f"{factor.name}, {factor.unit}" if factor.unit else f"likeness to “{suspect.label}”"
    else:
        snippets, likeness = (
            heard(audited, suspect.sources),
            likeness_for(audited, halves.suggesting, suspect.label),
        )
        vector, seconds = (
            vectors_of(audited, suspect.sources, likeness).mean(axis=0),
            usual_seconds(suspect.sources),
        )

        def measure(parts: Parts) -> float:
            return likeness.best_match(parts.clip, vector, seconds)[0]

        fresh, axis = (
            [[each.clip for each in side] for side in (own, others)],
            "the closest match to this sound",
        )
        reasons = [
            sameness(snippets),
            same_moment(snippets),
            foreignness(snippets, likeness, vector, seconds, fresh),
        ]
    sides = (np.round(side, 3).tolist() for side in Contrast.of(measure, own, others).amounts())
    picture = Picture(axis, dict(zip((suspect.label, "all other classes"), sides, strict=True)))
    return Contrast.of(measure, donors, others), reasons, picture


def _gallery(suspect: Suspect, audited: AuditedModel, halves: Halves) -> tuple[Sound, ...]:
    """The snippets, or whole clips, then clips of other classes. A faint background is played by itself."""
    factor, sources = FACTORS.get(suspect.trait), suspect.sources[: _HEARD * (1 if suspect.trait else 2)]
    others = [each for each in halves.everyone if each.label != suspect.label][:_HEARD]
    clips = [
        excerpt(audited.clip(e.name), *((e.where.start, e.where.end) if e.where else ())) for e in sources
    ]
    clips += [excerpt(audited.clip(each.name)) for each in others]
    sounds = as_sounds(clips, [suspect.label] * len(sources) + [each.label for each in others])
    if factor and factor.alone and suspect.sign > 0:
        loudest = max((factor.alone(Parts(each)) for each in clips[: len(sources)]), key=_level)
        return *as_sounds([Clip(loudest, clips[0].rate, f"The {suspect.kind} alone, turned up")]), *sounds
    return sounds


def _example(pair: Pair, scores: np.ndarray) -> tuple[Sound, ...]:
    end = max(SECONDS_KEPT, pair.marked.end + 1 if pair.marked else 0)
    sounds = as_sounds([replace(clip, samples=clip.between(0, end)) for clip in (pair.with_it, pair.without)])
    return tuple(
        replace(sound, marked=pair.marked, probability=score)
        for sound, score in zip(sounds, scores.tolist(), strict=True)
    )


def _interventions(
    suspect: Suspect, audited: AuditedModel, halves: Halves, rng: np.random.Generator
) -> dict[str, Iterator[Pair]]:
    """Each test's pairs, made as they are needed. A snippet's come from the half that did not suggest it."""
    sides = _sides(suspect, audited, halves)
    if suspect.kind != SNIPPET:
        return _of_factor(suspect, *sides)
    own, others = ([each.clip for each in side] for side in sides[1:])
    strangers = list(map(audited.clip, own_and_others(halves.suggesting, suspect.label, MOST_PAIRS)[1]))
    return {
        TRANSPLANT: _transplants(suspect, audited, others, strangers, rng),
        REMOVAL: _removals(suspect, audited, halves, own, rng),
    }


def _transplants(
    suspect: Suspect,
    audited: AuditedModel,
    hosts: Sequence[Clip],
    strangers: Sequence[Clip],
    rng: np.random.Generator,
) -> Iterator[Pair]:
    """Half of the controls are from the rest of the snippet's own clip, and half from another class.

    So a sound that gives the class away by itself outranks one that is merely typical of its clip.
    Only its own clip can cancel a trait that the snippet carries.
    """
    own_clip_turns = rng.permutation(MOST_PAIRS) % 2
    for host, source, stranger, is_own in zip(
        hosts, cycle(suspect.sources), cycle(strangers), own_clip_turns
    ):
        assert source.where
        donor, seconds = audited.clip(source.name), source.where.end - source.where.start
        snippet = donor.between(source.where.start, source.where.end)[: len(host.samples)]
        rest = np.r_[donor.between(0, source.where.start), donor.between(source.where.end, donor.seconds)]
        has_rest = len(rest) >= MIN_SAMPLES
        if suspect.carry_a_trait and has_rest:
            origin = replace(donor, samples=rest)
            place = _elsewhere(origin, [], seconds, _level(snippet), rng) or Region(0, seconds)
            control = np.resize(
                origin.between(place.start, place.end), len(snippet)
            )  # any gain would change it
        else:
            has_sound = has_rest and np.abs(rest).max() > _level(snippet) / _SIMILAR_LEVEL
            origin = replace(donor, samples=rest) if is_own and has_sound else stranger
            place = _elsewhere(origin, [], seconds, sounding_level(origin), rng) or audible_span(origin)
            control = np.resize(origin.between(place.start, place.end), len(snippet))
            control = control * (_level(snippet) / _level(control))
        # At the same time as in its own clip, in case the model listens only there.
        at, gain = (
            max(0.0, min(source.where.start, host.seconds - seconds)),
            sounding_level(host) / sounding_level(donor),
        )
        yield Pair(
            spliced(host, gain * snippet, at), spliced(host, gain * control, at), Region(at, at + seconds)
        )


def _removals(
    suspect: Suspect, audited: AuditedModel, halves: Halves, own: Sequence[Clip], rng: np.random.Generator
) -> Iterator[Pair]:
    """From the clips with the best matches, since others of the class may not hold the sound at all."""
    likeness, seconds = (
        likeness_for(audited, halves.suggesting, suspect.label),
        usual_seconds(suspect.sources),
    )
    vector = vectors_of(audited, suspect.sources, likeness).mean(axis=0)
    matches = [likeness.best_match(clip, vector, seconds) for clip in own]
    for row in _upper_half([match for match, _ in matches]):
        clip, where = own[row], matches[row][1]
        stretch = clip.between(where.start, where.end)
        place = _elsewhere(clip, [where], seconds, _level(stretch), rng) or _elsewhere(
            clip, [where], seconds, None, rng
        )
        if place:
            faint = _FAINT * sounding_level(clip) * rng.standard_normal(len(stretch))
            yield Pair(spliced(clip, faint, place.start), spliced(clip, faint, where.start), where)


def _of_factor(
    suspect: Suspect, donors: Sequence[Parts], own: Sequence[Parts], others: Sequence[Parts]
) -> dict[str, Iterator[Pair]]:
    """Each clip is given the amount that one of the class has, and for its control, that of another class."""
    factor = FACTORS[suspect.trait]
    contrast, keeps_length = (
        Contrast.of(factor.measure, donors, others),
        are_of_one_length(e.clip for e in (*own, *others)),
    )

    def amount(parts: Parts) -> float:
        return float(np.nan_to_num(contrast.share(value_of(factor.measure, parts)), nan=-np.inf))

    # The middle third: another class may have a cue of its own, which is no control.
    measured = sorted(
        (each for each in others if np.isfinite(value_of(factor.measure, each)).all()), key=amount
    )
    controls = measured[len(measured) // 3 : len(measured) - len(measured) // 3] or others

    def swaps(hosts: Sequence[Parts]) -> Iterator[Pair]:
        for host, *both in zip(hosts, cycle(donors), cycle(controls)):
            samples = (contrast.given(factor, host, each) for each in both)
            yield Pair(*(refitted(host.clip, each, keeps_length=keeps_length) for each in samples))  # type: ignore[arg-type]

    # A background is added whether it is louder or not, since it may differ only in kind.
    tests = {TRANSPLANT: swaps(others)} if suspect.sign in factor.can_go or not factor.unit else {}
    # Taking away a part of the class's own sound would damage it, which could lose the class by itself.
    if factor.outside and factor.unit and -suspect.sign in factor.can_go:
        tests[REMOVAL] = swaps([own[row] for row in _upper_half(list(map(amount, own)))])
    return tests


def _upper_half(values: Sequence[float]) -> list[int]:
    return sorted(np.argsort(values, kind="stable")[-max(FEWEST, len(values) // 2) :].tolist())


def _elsewhere(
    clip: Clip, avoided: Sequence[Region], seconds: float, level: float | None, rng: np.random.Generator
) -> Region | None:
    """A random stretch clear of these regions: one at about `level`, or without that, anywhere."""
    span = audible_span(clip) if level else Region(0, clip.seconds)
    for start in rng.uniform(
        span.start - seconds / 2, max(span.start, span.end - seconds / 2), _PLACES_TRIED
    ):
        start = max(0.0, min(float(start), clip.seconds - seconds))
        is_clear = all(start >= each.end or start + seconds <= each.start for each in avoided)
        found = _level(clip.between(start, start + seconds))
        if is_clear and (not level or level / _SIMILAR_LEVEL < found < level * _SIMILAR_LEVEL):
            return Region(start, start + seconds)
    return None


def spliced(clip: Clip, piece: np.ndarray, at: float) -> Clip:
    samples, start = clip.samples.copy(), round(at * clip.rate)
    piece = piece[: len(samples) - start]
    steps = np.arange(len(piece))
    fade = np.minimum(np.minimum(steps, steps[::-1]) / (_FADE_SECONDS * clip.rate), 1)
    samples[start : start + len(piece)] += fade * (piece - samples[start : start + len(piece)])
    return replace(clip, samples=samples)


def _level(samples: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(np.square(samples)))), 1e-9)
