"""One half of the clips suggests suspects, and the other half tests them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np

from .result import NONE

FEWEST = 5  # clips of a class, and of the other classes, in each half
MOST_PAIRS = 20  # in a test
_SPLITS_TRIED = 30


@dataclass(frozen=True)
class Member:
    """A clip. `scores` has the log-odds that the model gives it for each audited class."""

    name: str
    digest: str
    label: str
    speaker: str
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Halves:
    """The clips that suggest suspects and those that confirm them, each in random order."""

    suggesting: list[Member]
    confirming: list[Member]
    speakers_apart: bool

    @property
    def testable(self) -> list[str]:
        counts = [Counter(each.label for each in half) for half in (self.suggesting, self.confirming)]
        return sorted(
            label
            for label in counts[0]
            if label != NONE and all(FEWEST <= count[label] <= count.total() - FEWEST for count in counts)
        )

    @property
    def everyone(self) -> list[Member]:
        both = zip_longest(self.confirming, self.suggesting)
        return [each for pair in both for each in pair if each]

    @property
    def comparable(self) -> list[str]:
        """The classes with enough clips for tests that need no halves."""
        counts = Counter(each.label for each in self.everyone)
        return sorted(
            label for label in counts if label != NONE and FEWEST <= counts[label] <= counts.total() - FEWEST
        )

    def around(self, label: str, most: int) -> "Halves":
        """These halves with only the first clips of a class and of the others, so that a test stays small."""

        def first(half: list[Member]) -> list[Member]:
            names = set(chain(*own_and_others(half, label, most)))
            return [each for each in half if each.name in names]

        return replace(self, suggesting=first(self.suggesting), confirming=first(self.confirming))


def own_and_others(half: Sequence[Member], label: str, most: int) -> tuple[list[str], list[str]]:
    """The names of the first clips of a class, and of the other classes."""
    own, others = ([e.name for e in half if (e.label == label) == side] for side in (True, False))
    return own[:most], others[:most]


def split_in_halves(members: Sequence[Member], rng: np.random.Generator) -> Halves:
    """Halves that share no speaker, unless that leaves fewer classes to test. Copies count once."""
    distinct = list({each.digest: each for each in members}.values())
    shuffled = [distinct[row] for row in rng.permutation(len(distinct))]
    by_class = sorted(shuffled, key=lambda each: each.label)
    by_clip = _halves(shuffled, {each.name for each in by_class[::2]}, speakers_apart=False)
    if len({each.speaker for each in shuffled} - {""}) < 2:
        return by_clip
    speakers, tried = sorted({each.speaker or each.digest for each in shuffled}), []
    for _ in range(_SPLITS_TRIED):
        chosen = set(rng.permutation(speakers)[: len(speakers) // 2].tolist())
        names = {each.name for each in shuffled if (each.speaker or each.digest) in chosen}
        tried.append(_halves(shuffled, names, speakers_apart=True))
    best = max(tried, key=lambda each: (len(each.testable), min(len(each.suggesting), len(each.confirming))))
    return best if len(best.testable) >= len(by_clip.testable) else by_clip


def keeping_apart(members: Sequence[Member], used: Collection[str], halves: Halves) -> Halves:
    """The halves for a retest: these, unless the folder has changed so that `used` clips test themselves."""
    if not {each.name for each in halves.confirming} & set(used):
        return halves
    speakers = {each.speaker for each in members if each.name in used and halves.speakers_apart} - {""}
    everyone = [*halves.suggesting, *halves.confirming]
    names = {each.name for each in everyone if each.name in used or each.speaker in speakers}
    return _halves(
        everyone, names | {each.name for each in halves.suggesting}, speakers_apart=halves.speakers_apart
    )


def _halves(members: Sequence[Member], suggesting: Collection[str], *, speakers_apart: bool) -> Halves:
    return Halves(
        [each for each in members if each.name in suggesting],
        [each for each in members if each.name not in suggesting],
        speakers_apart,
    )
