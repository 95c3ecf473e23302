"""Pairs of clips that differ only in a suspect. Both of a pair are edited, so the editing itself cancels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.loudness import audible_span, sounding_level
from ...audio.regions import Region
from .halves import FEWEST, Halves, own_and_others
from .result import BACKGROUND, REMOVAL, SNIPPET, TRANSPLANT, Suspect
from .snippets import USUAL_CLIPS, likeness_for, usual_seconds, vectors_of
from .subject import Subject
from .traits import TRAITS

MOST_PAIRS = 24
_FADE_SECONDS = 0.005
_FAINT = 0.01  # of the clip's level: the noise that takes a removed stretch's place
_PLACES_TRIED, _SIMILAR_LEVEL = 40, 4.0


@dataclass(frozen=True)
class Pair:
    """`marked` is where the suspect is, or was."""

    with_it: Clip
    without: Clip
    marked: Region | None = None


def clips_needed(suspect: Suspect, halves: Halves) -> list[str]:
    """All that `interventions` reads."""
    own, others = own_and_others(halves.confirming, suspect.label, 2 * MOST_PAIRS)
    _, strangers = own_and_others(halves.suggesting, suspect.label, max(MOST_PAIRS, USUAL_CLIPS))
    return [*own, *others, *strangers, *(each.name for each in suspect.sources)]


def interventions(
    suspect: Suspect, subject: Subject, halves: Halves, rng: np.random.Generator
) -> dict[str, Iterator[Pair]]:
    """Each test's pairs, made as they are needed from the half that did not suggest the suspect."""
    own, others = (
        list(map(subject.clip, names))
        for names in own_and_others(halves.confirming, suspect.label, 2 * MOST_PAIRS)
    )
    strangers = list(map(subject.clip, own_and_others(halves.suggesting, suspect.label, MOST_PAIRS)[1]))
    if suspect.kind != SNIPPET:
        return _of_trait(suspect, subject, own, others, strangers)
    return {
        TRANSPLANT: _transplants(suspect, subject, others, strangers, rng),
        REMOVAL: _removals(suspect, subject, halves, own, rng),
    }


def _transplants(
    suspect: Suspect,
    subject: Subject,
    hosts: Sequence[Clip],
    strangers: Sequence[Clip],
    rng: np.random.Generator,
) -> Iterator[Pair]:
    """Half of the controls are from the rest of the snippet's own clip, and half from another class.

    So a sound that gives the class away by itself outranks one that is merely typical of its clip.
    Only its own clip can cancel a trait that the snippet carries.
    """
    own_clip_turns = rng.permutation(MOST_PAIRS) % 2 | suspect.carry_a_trait
    for host, source, stranger, is_own in zip(
        hosts, cycle(suspect.sources), cycle(strangers), own_clip_turns
    ):
        assert source.where
        donor, seconds = subject.clip(source.name), source.where.end - source.where.start
        snippet = donor.between(source.where.start, source.where.end)[: len(host.samples)]
        rest = np.r_[donor.between(0, source.where.start), donor.between(source.where.end, donor.seconds)]
        has_sound = len(rest) >= MIN_SAMPLES and np.abs(rest).max() > _level(snippet) / _SIMILAR_LEVEL
        origin = replace(donor, samples=rest) if is_own and has_sound else stranger
        place = _elsewhere(origin, [], seconds, sounding_level(origin), rng) or audible_span(origin)
        control = origin.between(place.start, place.end)
        control = np.resize(control, len(snippet)) * (_level(snippet) / _level(control))
        # At the same time as in its own clip, in case the model listens only there.
        at, gain = (
            max(0.0, min(source.where.start, host.seconds - seconds)),
            sounding_level(host) / sounding_level(donor),
        )
        yield Pair(
            _spliced(host, gain * snippet, at), _spliced(host, gain * control, at), Region(at, at + seconds)
        )


def _removals(
    suspect: Suspect, subject: Subject, halves: Halves, own: Sequence[Clip], rng: np.random.Generator
) -> Iterator[Pair]:
    """From the clips with the best matches, since others of the class may not hold the sound at all."""
    likeness, seconds = (
        likeness_for(subject, halves.suggesting, suspect.label),
        usual_seconds(suspect.sources),
    )
    vector = vectors_of(subject, suspect.sources, likeness).mean(axis=0)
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
    suspect: Suspect, subject: Subject, own: Sequence[Clip], others: Sequence[Clip], strangers: Sequence[Clip]
) -> dict[str, Iterator[Pair]]:
    """Each clip is given the trait of one of the class, and for its control, that of another class."""
    trait, donors = TRAITS[suspect.trait], [subject.clip(each.name) for each in suspect.sources]
    # The middle third: another class may have a cue of its own, which is no control.
    strangers = sorted(strangers, key=trait.measure)[len(strangers) // 3 : -(len(strangers) // 3)]
    is_fixed_length = len({len(clip.samples) for clip in (*own, *others)}) == 1

    def given(host: Clip, donor: Clip) -> Clip:
        samples = trait.give(host, donor)
        length = len(host.samples) if is_fixed_length else max(len(samples), MIN_SAMPLES)
        return replace(
            host, samples=np.pad(samples[:length], (0, max(0, length - len(samples))), "symmetric")
        )

    def swaps(hosts: Sequence[Clip]) -> Iterator[Pair]:
        for host, donor, stranger in zip(hosts, cycle(donors), cycle(strangers)):
            yield Pair(given(host, donor), given(host, stranger))

    having = [own[row] for row in _upper_half([suspect.sign * trait.measure(clip) for clip in own])]
    tests = {TRANSPLANT: swaps(others)} if suspect.sign in trait.can_go else {}
    if -suspect.sign in trait.can_go:
        tests[REMOVAL] = swaps(having)
    if alone := trait.alone:
        tests[BACKGROUND] = (
            Pair(replace(one, samples=alone(one)), replace(other, samples=alone(other)))
            for one, other in zip(having, others, strict=False)
        )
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
