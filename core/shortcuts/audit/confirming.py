"""Putting a suspect to the test, and keeping the sounds that show it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...stats import mean_interval
from .halves import FEWEST, Halves
from .interventions import MOST_PAIRS, Pair, interventions
from .result import LEAST_LOW, Finding, Sound, Source, Suspect, Test, as_sounds
from .subject import Subject
from .traits import TRAITS

_FIRST_LOOK = 10  # pairs. A test that shows next to nothing by then stops there
_MOST_IN_GALLERY, _MOST_WHOLE_CLIPS = 6, 3
SECONDS_KEPT = 10


def confirm(
    suspect: Suspect, subject: Subject, halves: Halves, seed: int, tick: Callable[[], None]
) -> Finding:
    tests, examples = [], {}
    for name, pairs in interventions(suspect, subject, halves, np.random.default_rng(seed)).items():
        tried, scores = _scored(pairs, lambda clip: subject.probability(clip, suspect.label), tick)
        if len(tried) < FEWEST:
            continue
        gaps = scores[:, 0] - scores[:, 1]
        interval = mean_interval(gaps, resample=False)  # on so few clips, the bootstrap is too narrow
        assert interval
        tests.append(
            Test(name, len(tried), *scores.mean(axis=0).tolist(), *np.clip(interval, -1, 1).tolist())
        )
        examples[name] = tried[gaps.argmax()], scores[gaps.argmax()]
    finding = Finding(suspect, tuple(tests), _gallery(suspect, subject))
    if finding.best and finding.confirmed:
        return replace(finding, example=_example(*examples[finding.best.name]))
    return finding


def _scored(
    pairs: Iterator[Pair], score: Callable[[Clip], float], tick: Callable[[], None]
) -> tuple[list[Pair], np.ndarray]:
    tried, scores = [], []
    for pair in islice(pairs, MOST_PAIRS):
        tick()
        tried.append(pair)
        scores.append([score(pair.with_it), score(pair.without)])
        if len(tried) == _FIRST_LOOK and np.mean(scores, axis=0) @ [1, -1] < LEAST_LOW / 2:
            break
    return tried, np.array(scores)


def _gallery(suspect: Suspect, subject: Subject) -> tuple[Sound, ...]:
    """Snippets, or whole clips. A faint background is also given by itself, turned up."""

    def heard(source: Source) -> Clip:
        clip = subject.clip(source.name)
        samples = (
            clip.between(source.where.start, source.where.end)
            if source.where
            else clip.between(0, SECONDS_KEPT)
        )
        return replace(clip, samples=np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples)))))

    clips = list(map(heard, suspect.sources[: _MOST_WHOLE_CLIPS if suspect.trait else _MOST_IN_GALLERY]))
    if suspect.trait and suspect.sign > 0 and (alone := TRAITS[suspect.trait].alone):
        clips.insert(0, Clip(alone(clips[0]), clips[0].rate, f"The {suspect.kind} alone, turned up"))
    return tuple(sound for clip in clips for sound in as_sounds([clip]))


def _example(pair: Pair, scores: np.ndarray) -> tuple[Sound, ...]:
    end = max(SECONDS_KEPT, pair.marked.end + 1 if pair.marked else 0)
    sounds = as_sounds([replace(clip, samples=clip.between(0, end)) for clip in (pair.with_it, pair.without)])
    return tuple(
        replace(sound, marked=pair.marked, probability=score)
        for sound, score in zip(sounds, scores.tolist(), strict=True)
    )
