"""Testing a suspect on pairs of clips that differ only in it. Both are edited, so the editing cancels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.loudness import audible_span, sounding_level
from ...audio.regions import Region
from ...progress import Progress
from ...stats import mean_interval, paired_p
from .classes import AuditedModel
from .contrast import Contrast
from .general import GENERAL
from .halves import FEWEST, Halves, own_and_others
from .naming import describe_within, same_moment, sameness
from .narrowing import narrowed
from .pairs import MOST_PAIRS, Pair, are_of_one_length, refitted
from .parts import Parts
from .result import (
    BACKGROUND,
    LEAST_LOW,
    REMOVAL,
    SNIPPET,
    SPECTRUM,
    TRANSPLANT,
    Finding,
    Sound,
    Source,
    Suspect,
    Test,
    as_sounds,
)
from .snippets import heard, likeness_for, usual_seconds, vectors_of
from .suspicion import (
    accounted_for,
    comes_with_the_recording,
    foreignness,
    measures_of,
    tie_between,
    tie_within,
)
from .timbre import UNALIKE
from .traits import TRAITS

_FIRST_LOOK = 10  # pairs. A test that shows next to nothing by then stops there
_MOST_IN_GALLERY, _MOST_WHOLE_CLIPS = 6, 3
SECONDS_KEPT = 10
_FADE_SECONDS = 0.005
_FAINT = 0.01  # of the clip's level: the noise that takes a removed stretch's place
_PLACES_TRIED, _SIMILAR_LEVEL = 40, 4.0


def confirm(
    suspect: Suspect, audited: AuditedModel, halves: Halves, seed: int, progress: Progress
) -> Finding:
    """Runs each test that applies to the suspect. If it holds up, it is narrowed down and judged."""
    target, tests, shown = audited.targets[suspect.label], [], {}
    untouched = {each.name: target.value_at(each.scores[suspect.label]) for each in halves.everyone}
    contrast = _contrast(suspect, audited, halves)

    def probability(clips: list[Clip]) -> np.ndarray:
        progress("Testing", 0, 1)
        return audited.probabilities(suspect.label, clips)

    if suspect.trait in GENERAL:
        interventions = GENERAL[suspect.trait].tests(contrast)
    else:
        interventions = _interventions(suspect, audited, halves, np.random.default_rng(seed))
    for name, pairs in interventions.items():
        tried, scores = shown[name] = _scored(pairs, probability)
        if len(tried) >= FEWEST:
            with_it, without = scores.mean(axis=0).tolist()
            known = [untouched[pair.with_it.name] for pair in tried if pair.with_it.name in untouched]
            before = float(np.mean(known)) if len(known) == len(tried) else None
            gaps = scores @ [1, -1]
            p = paired_p(gaps[:, None] - LEAST_LOW).item()
            tests.append(Test(name, len(tried), with_it, without, *_interval(gaps), before, p))
    finding = Finding(suspect, tuple(tests), (), reasons=())
    if not (finding.best and finding.confirmed):
        return finding if suspect.trait in GENERAL else replace(finding, gallery=_gallery(suspect, audited))
    tried, scores = shown[finding.best.name]
    clearest = int(np.argmax(scores @ [1, -1]))
    given = next((each for each in tests if each.name == TRANSPLANT and each.is_real), None)
    has_band = given and suspect.kind in (SNIPPET, BACKGROUND, SPECTRUM)
    band = narrowed(*shown[TRANSPLANT], probability) if has_band else None
    snippets = [] if suspect.timbre == UNALIKE else heard(audited, suspect.sources)
    return replace(
        finding,
        gallery=_gallery(suspect, audited),
        example=_example(tried[clearest], scores[clearest]),
        reasons=tuple(filter(None, _reasons(suspect, audited, halves, contrast))),
        band=band,
        timbre_in_band=describe_within(snippets, band.low_hz, band.high_hz) if band and snippets else None,
        accounts_for=tuple(accounted_for(contrast, shown[(given or finding.best).name][0])),
    )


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
    tried, scores = list[Pair](), np.zeros((0, 2))
    while len(tried) < MOST_PAIRS and (batch := list(islice(pairs, _FIRST_LOOK))):
        tried += batch
        scores = np.r_[scores, score([c for p in batch for c in (p.with_it, p.without)]).reshape(-1, 2)]
        if scores.mean(axis=0) @ [1, -1] < LEAST_LOW / 2:
            break
    return tried, scores


def _contrast(suspect: Suspect, audited: AuditedModel, halves: Halves) -> Contrast:
    own = dict.fromkeys(each.name for each in suspect.sources)
    others = own_and_others(halves.everyone, suspect.label, MOST_PAIRS)[1]
    return Contrast(*([Parts(audited.clip(name)) for name in names] for names in (own, others)))


def _reasons(suspect: Suspect, audited: AuditedModel, halves: Halves, contrast: Contrast) -> Iterator[str]:
    places = {each.name: each.places for each in halves.everyone}
    own, others = own_and_others(halves.everyone, suspect.label, 2 * MOST_PAIRS)
    if suspect.kind == SNIPPET:
        snippets, likeness = (
            heard(audited, suspect.sources),
            likeness_for(audited, halves.suggesting, suspect.label),
        )
        vector, seconds = (
            vectors_of(audited, suspect.sources, likeness).mean(axis=0),
            usual_seconds(suspect.sources),
        )

        def amount(parts: Parts) -> float:
            return likeness.best_match(parts.clip, vector, seconds)[0]

        sides = own_and_others(halves.confirming, suspect.label, MOST_PAIRS)
        fresh = Contrast(*([Parts(audited.clip(name)) for name in side] for side in sides))
        if suspect.carry_a_trait and comes_with_the_recording(fresh, amount):
            return
        yield sameness(snippets)
        yield same_moment(snippets)
        yield foreignness(snippets, likeness, vector, seconds, fresh)
    else:
        if trait := TRAITS.get(suspect.trait):
            is_lack = suspect.sign != trait.present
            yield trait.reason(Contrast(contrast.others, contrast.own) if is_lack else contrast)
        else:
            yield GENERAL[suspect.trait].reason(contrast)
        yield tie_between([places[name] for name in own], [places[name] for name in others])
        measure = measures_of(contrast)[suspect.trait][0]

        def amount(parts: Parts) -> float:
            return (suspect.sign if trait else 1) * measure(parts)

    if any(places[name] for name in own):
        yield tie_within([amount(Parts(audited.clip(name))) for name in own], [places[name] for name in own])


def _gallery(suspect: Suspect, audited: AuditedModel) -> tuple[Sound, ...]:
    """Snippets, or whole clips. A faint background is also given by itself, turned up."""

    def excerpt(source: Source) -> Clip:
        clip = audited.clip(source.name)
        samples = (
            clip.between(source.where.start, source.where.end)
            if source.where
            else clip.between(0, SECONDS_KEPT)
        )
        return replace(clip, samples=np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples)))))

    clips = list(map(excerpt, suspect.sources[: _MOST_WHOLE_CLIPS if suspect.trait else _MOST_IN_GALLERY]))
    kind = TRAITS.get(suspect.trait) or GENERAL.get(suspect.trait)
    if kind and kind.alone and suspect.sign > 0:
        loudest = max((kind.alone(Parts(each)) for each in clips), key=_level)
        clips.insert(0, Clip(loudest, clips[0].rate, f"The {suspect.kind} alone, turned up"))
    return tuple(sound for clip in clips for sound in as_sounds([clip]))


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
    """Each test's pairs, made as they are needed from the half that did not suggest the suspect."""
    own, others = (
        list(map(audited.clip, names))
        for names in own_and_others(halves.confirming, suspect.label, 2 * MOST_PAIRS)
    )
    strangers = list(map(audited.clip, own_and_others(halves.suggesting, suspect.label, MOST_PAIRS)[1]))
    if suspect.kind != SNIPPET:
        return _of_trait(suspect, audited, own, others, strangers)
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
            _spliced(host, gain * snippet, at), _spliced(host, gain * control, at), Region(at, at + seconds)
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
            yield Pair(_spliced(clip, faint, place.start), _spliced(clip, faint, where.start), where)


def _of_trait(
    suspect: Suspect,
    audited: AuditedModel,
    own: Sequence[Clip],
    others: Sequence[Clip],
    strangers: Sequence[Clip],
) -> dict[str, Iterator[Pair]]:
    """Each clip is given the trait of one of the class, and for its control, that of another class."""
    trait, donors = TRAITS[suspect.trait], [Parts(audited.clip(each.name)) for each in suspect.sources]
    # The middle third: another class may have a cue of its own, which is no control.
    measured = [each for each in map(Parts, strangers) if np.isfinite(trait.measure(each))]
    controls = sorted(measured, key=trait.measure)[len(measured) // 3 : len(measured) - len(measured) // 3]
    keeps_length = are_of_one_length((*own, *others))

    def swaps(hosts: Sequence[Clip]) -> Iterator[Pair]:
        for host, *both in zip(map(Parts, hosts), cycle(donors), cycle(controls)):
            with_it, without = (
                refitted(host.clip, trait.give(host, each), keeps_length=keeps_length) for each in both
            )
            yield Pair(with_it, without)

    tests = {TRANSPLANT: swaps(others)} if suspect.sign in trait.can_go else {}
    if not trait.is_of_the_sound and -suspect.sign in trait.can_go:
        amounts = [np.nan_to_num(suspect.sign * trait.measure(Parts(clip)), nan=-np.inf) for clip in own]
        tests[REMOVAL] = swaps([own[row] for row in _upper_half(amounts)])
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


def _spliced(clip: Clip, piece: np.ndarray, at: float) -> Clip:
    samples, start = clip.samples.copy(), round(at * clip.rate)
    piece = piece[: len(samples) - start]
    steps = np.arange(len(piece))
    fade = np.minimum(np.minimum(steps, steps[::-1]) / (_FADE_SECONDS * clip.rate), 1)
    samples[start : start + len(piece)] += fade * (piece - samples[start : start + len(piece)])
    return replace(clip, samples=samples)


def _level(samples: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(np.square(samples)))), 1e-9)
