"""Pairs of clips that differ only in a suspect. Both are edited, so that the editing cancels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.loudness import audible_span, sounding_level
from ...audio.regions import Region
from ..contrast import Contrast, are_of_one_length, value_of
from ..factors import FACTORS
from .classes import AuditedModel
from .halves import FEWEST, MOST_PAIRS, Halves, own_and_others
from .parts import Parts
from .result import REMOVAL, SNIPPET, TRANSPLANT, Suspect
from .snippets import Sought, heard, likeness_for

_FADE_SECONDS = 0.005
_FAINT = 0.01  # of the clip's level: the noise that takes a removed stretch's place
_PLACES_TRIED, _SIMILAR_LEVEL = 40, 4.0


@dataclass(frozen=True)
class Pair:
    """A clip with a suspect, and the same without it. `marked` is where the suspect is, or was."""

    with_it: Clip
    without: Clip
    marked: Region | None = None


def sides_of(suspect: Suspect, audited: AuditedModel, halves: Halves) -> list[list[Parts]]:
    """The clips that suggested a suspect, then some of its class and of the others."""
    half = halves.everyone if suspect.trait else halves.confirming
    donors = dict.fromkeys(each.name for each in suspect.sources)
    sides = (donors, *own_and_others(half, suspect.label, 2 * MOST_PAIRS))
    return [[Parts(audited.clip(name)) for name in side] for side in sides]


def pairs_for(
    suspect: Suspect, audited: AuditedModel, halves: Halves, rng: np.random.Generator
) -> dict[str, Iterator[Pair]]:
    """Each test's pairs, made as they are needed. A snippet's come from the half that did not suggest it."""
    sides = sides_of(suspect, audited, halves)
    if suspect.kind != SNIPPET:
        return _of_factor(suspect, *sides)
    own, others = ([each.clip for each in side] for side in sides[1:])
    strangers = list(map(audited.clip, own_and_others(halves.suggesting, suspect.label, MOST_PAIRS)[1]))
    sought = Sought.of(
        heard(audited, suspect.sources), likeness_for(audited, halves.suggesting, suspect.label)
    )
    return {
        TRANSPLANT: _transplants(suspect, audited, others, strangers, rng),
        REMOVAL: _removals(sought, own, rng),
    }


def _transplants(
    suspect: Suspect,
    audited: AuditedModel,
    hosts: Sequence[Clip],
    strangers: Sequence[Clip],
    rng: np.random.Generator,
) -> Iterator[Pair]:
    """Other classes' clips with the snippet pasted in, and with a control in its place.

    Half of the controls are from the snippet's own clip, so a sound that gives the class away by itself
    outranks one that is merely typical of its clip. Only that clip cancels a trait that it carries.
    """
    turns = rng.permutation(MOST_PAIRS) % 2
    for host, source, stranger, is_own in zip(hosts, cycle(suspect.sources), cycle(strangers), turns):
        assert source.where
        donor, seconds = audited.clip(source.name), source.where.end - source.where.start
        snippet = donor.between(source.where.start, source.where.end)[: len(host.samples)]
        rest = np.r_[donor.between(0, source.where.start), donor.between(source.where.end, donor.seconds)]
        has_rest = len(rest) >= MIN_SAMPLES
        if suspect.carry_a_trait and has_rest:
            origin = replace(donor, samples=rest)
            place = _elsewhere(origin, [], seconds, _level(snippet), rng) or Region(0, seconds)
            control = np.resize(origin.between(place.start, place.end), len(snippet))  # at its own gain
        else:
            has_sound = has_rest and np.abs(rest).max() > _level(snippet) / _SIMILAR_LEVEL
            origin = replace(donor, samples=rest) if is_own and has_sound else stranger
            place = _elsewhere(origin, [], seconds, sounding_level(origin), rng) or audible_span(origin)
            control = np.resize(origin.between(place.start, place.end), len(snippet))
            control = control * (_level(snippet) / _level(control))
        # At the same time as in its own clip, in case the model listens only there.
        at = max(0.0, min(source.where.start, host.seconds - seconds))
        gain, where = sounding_level(host) / sounding_level(donor), Region(at, at + seconds)
        yield Pair(spliced(host, gain * snippet, at), spliced(host, gain * control, at), where)


def _removals(sought: Sought, own: Sequence[Clip], rng: np.random.Generator) -> Iterator[Pair]:
    """The class's clips that match the sound best, less another stretch, and less that match."""
    matches = list(map(sought.best_match, own))
    for row in _upper_half([match for match, _ in matches]):
        clip, where = own[row], matches[row][1]
        stretch = clip.between(where.start, where.end)
        places = (_elsewhere(clip, [where], sought.seconds, level, rng) for level in (_level(stretch), None))
        if place := next(filter(None, places), None):
            faint = _FAINT * sounding_level(clip) * rng.standard_normal(len(stretch))
            yield Pair(spliced(clip, faint, place.start), spliced(clip, faint, where.start), where)


def _of_factor(
    suspect: Suspect, donors: Sequence[Parts], own: Sequence[Parts], others: Sequence[Parts]
) -> dict[str, Iterator[Pair]]:
    """A factor's pairs: a clip with the amount that one of the class has, and with another class's."""
    factor = FACTORS[suspect.trait]
    contrast, keeps_length = Contrast.of(factor.measure, donors, others), are_of_one_length([*own, *others])

    def amount(parts: Parts) -> float:
        return float(np.nan_to_num(contrast.share(value_of(factor.measure, parts)), nan=-np.inf))

    # The middle third: another class may have a cue of its own, which is no control.
    measured = sorted((e for e in others if np.isfinite(value_of(factor.measure, e)).all()), key=amount)
    controls = measured[len(measured) // 3 : len(measured) - len(measured) // 3] or others

    def swaps(hosts: Sequence[Parts]) -> Iterator[Pair]:
        give = partial(contrast.given, factor, keeps_length=keeps_length)
        for host, donor, control in zip(hosts, cycle(donors), cycle(controls)):
            yield Pair(give(host, donor), give(host, control))

    # A background is added whether it is louder or not, since it may differ only in kind.
    tests = {TRANSPLANT: swaps(others)} if suspect.sign in factor.can_go or not factor.unit else {}
    # Taking away a part of the class's own sound would damage it, which could lose the class by itself.
    # A lack that can be given to other clips must show there: a pause that is filled also lacks silence.
    is_needed = suspect.sign == factor.present or not tests
    if factor.outside and factor.unit and -suspect.sign in factor.can_go and is_needed:
        tests[REMOVAL] = swaps([own[row] for row in _upper_half(list(map(amount, own)))])
    return tests


def _upper_half(values: Sequence[float]) -> list[int]:
    return sorted(np.argsort(values, kind="stable")[-max(FEWEST, len(values) // 2) :].tolist())


def _elsewhere(
    clip: Clip, avoided: Sequence[Region], seconds: float, level: float | None, rng: np.random.Generator
) -> Region | None:
    """A random stretch clear of these regions: one at about `level`, or without that, anywhere."""
    span = audible_span(clip) if level else Region(0, clip.seconds)
    earliest, latest = span.start - seconds / 2, max(span.start, span.end - seconds / 2)
    for start in rng.uniform(earliest, latest, _PLACES_TRIED):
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
