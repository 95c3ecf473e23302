"""A Stress: what a model said of each clip, untouched and under each condition.

An answer is a class, a plain number or a transcript. A clip *fails* under a condition if its class flips, its
number moves, or a word that was right is missed. Column -1 stands for the untouched clip.
"""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Literal

import numpy as np

from ..audio.clip import Clip
from ..audio.codec import decode_audio, encode_audio
from ..audio.recent import recent_clip
from ..audit.reading import reading_line
from ..errors import EarmarkError
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..models.target import kind_of, usual_threshold
from ..stats import BY_CHANCE, mean_interval, paired_p, ratio_interval
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from ..text.align import Alignment, align
from .conditions import Condition, edited_again

PLAYED_SECONDS = 30
_Z = 1.959964

Interval = tuple[float, float]


@dataclass(frozen=True)
class Said:
    """A model's `answer`, and its `probability` for the class that is watched, or its plain number."""

    answer: str
    probability: float = 0.0


@dataclass(frozen=True)
class Tried:
    """One clip. `edited` follows the test's conditions, with None where there is no answer.

    `label` is its class or its speaker, and `truth` is the right answer or what was said. Either may be
    empty. `watched` names the output whose value is recorded. With an `offset`, the clip is `seconds` of its
    `file` from there. In a long clip, `peak` is how far through it, from 0 to 1, that value is highest.
    """

    name: str
    file: str
    digest: str
    label: str
    truth: str
    watched: str = ""
    untouched: Said = Said("")
    edited: list[Said | None] = field(default_factory=list)
    offset: float | None = None
    seconds: float = 0.0
    peak: float | None = None

    def said(self, column: int) -> Said | None:
        return self.untouched if column < 0 else self.edited[column]

    def flips(self, column: int) -> bool:
        return (said := self.edited[column]) is not None and said.answer != self.untouched.answer

    def swing(self, column: int) -> float:
        return (self.edited[column] or self.untouched).probability - self.untouched.probability

    def clip(self) -> Clip:
        """Its sound, from its file. Raises EarmarkError if that has moved or changed."""
        if not (path := ASSETS / self.file).is_file():
            raise EarmarkError(f"{self.name} has been moved or deleted since the test.")
        clip = recent_clip(path)
        if self.offset is not None:
            start = round(self.offset * clip.rate)
            clip = replace(clip, samples=clip.samples[start : start + round(self.seconds * clip.rate)])
        if clip.digest != self.digest:
            raise EarmarkError(f"{self.name} has changed since the test, so it cannot be played as heard.")
        return clip

    def excerpt(self, clip: Clip) -> Clip:
        """What is played of this clip or an edit of it: all, or the stretch around its `peak`."""
        if self.peak is None:
            return clip
        start = max(0, min(self.peak * clip.seconds - PLAYED_SECONDS / 2, clip.seconds - PLAYED_SECONDS))
        return replace(clip, samples=clip.between(start, start + PLAYED_SECONDS))


@dataclass(frozen=True)
class Case:
    """In a regression set: a clip's row, a condition's column, and the places of the words that it broke."""

    row: int
    column: int
    words: tuple[int, ...]


@dataclass(frozen=True)
class Share:
    """A `count` out of a number of `clips`, with Wilson's 95% interval, which `copies` do not narrow."""

    count: int
    clips: int
    copies: int = 0

    @classmethod
    def of(cls, clips: Sequence[Tried], holds: Callable[[Tried], bool]) -> "Share":
        return cls(sum(map(holds, clips)), len(clips), len(clips) - len({each.digest for each in clips}))

    @property
    def value(self) -> float:
        return self.count / self.clips if self.clips else 0.0

    @property
    def interval(self) -> Interval:
        distinct = self.clips - self.copies
        middle = self.value * distinct + _Z**2 / 2
        reach = _Z * (self.value * distinct * (1 - self.value) + _Z**2 / 4) ** 0.5
        total = distinct + _Z**2
        return max(0.0, (middle - reach) / total), min(1.0, (middle + reach) / total)


@dataclass(frozen=True)
class Outcome:
    """What a condition did to the clips that got an answer under it.

    `value` is the share that `flipped`, the number's mean or the WER, and is None without such clips.
    `untouched` is the same figure with no edit. `interval` and `rise_interval` are at 95%, and None for too
    few clips. `wrong`, `broken` and `rescued` count clips of a known class, or `broken` counts words.
    """

    column: int
    condition: Condition
    flipped: Share
    value: float | None = None
    untouched: float | None = None
    interval: Interval | None = None
    rise_interval: Interval | None = None
    wrong: Share = Share(0, 0)
    broken: int = 0
    rescued: int = 0

    @property
    def rise(self) -> float:
        return (self.value or 0) - (self.untouched or 0)


@dataclass(frozen=True, eq=False)
class Stress:
    """A stress test. `target`, `threshold`, `mapping` and `most_clips` are as the user gave them.

    Attributes
    ----------
    sounds
        The audio of some failures under Python edits, which cannot be made again.
    expected
        The edits that never fail the gate.
    unanswered
        The digests of the clips that were read, but on which the model failed untouched.
    longest
        The seconds of each clip that were heard, in a test of an earlier version.
    normalizer
        The rules by which words are compared. Only a recognizer's test has it, and the fields after it.
    share
        The part of the full sweep's audio that was tried, if a budget left some out.
    cases
        A regression set's cases, which are all that it tries.
    second
        Another recognizer's test of the same clips, in the same order.
    """

    source: str
    model: ModelSpec
    conditions: list[Condition] = field(repr=False)
    clips: list[Tried] = field(repr=False)
    seed: int = 0
    target: str | None = None
    threshold: float | None = None
    mapping: dict[str, str] = field(default_factory=dict, repr=False)
    most_clips: int | None = None
    noise: tuple[str, ...] = ()
    noise_digest: str = field(default="", repr=False)
    sounds: dict[str, str] = field(default_factory=dict, repr=False)
    skipped: dict[str, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    expected: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = field(default=(), repr=False)
    longest: float | None = None
    normalizer: str = ""
    has_references: bool = True
    share: float | None = None
    cases: tuple[Case, ...] = field(default=(), repr=False)
    second: "Stress | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        sizes = {(len(test.clips), len(each.edited)) for test in self.tests for each in test.clips}
        if not self.conditions or sizes != {(len(self.clips), len(self.conditions))}:
            raise EarmarkError("A stress test needs an entry for each clip under each condition.")
        if self.seed < 0:
            raise EarmarkError(f"The seed must be 0 or more, not {self.seed}.")
        for case in self.cases:
            is_there = case.row in range(len(self.clips)) and case.column in range(len(self.conditions))
            if not (is_there and set(case.words) <= set(range(self.aligned(self.clips[case.row]).words))):
                raise EarmarkError("A case names a recording, condition or word that the test does not have.")

    @cached_property
    def kind(self) -> Literal["class", "number", "words"]:
        return "words" if self.normalizer else "number" if self.model.activation == "none" else "class"

    @property
    def tests(self) -> list["Stress"]:
        """The test of each model."""
        return [self, self.second] if self.second else [self]

    @property
    def fires_at(self) -> float | None:
        """The threshold that was used, or None for a model that is no detector."""
        is_detector = kind_of(self.model, len(self.model.labels or ())) == "detector"
        return (self.threshold or usual_threshold(self.model)) if is_detector else None

    @property
    def reading(self) -> str:
        if self.kind == "words":
            rules = f"with words compared under the “{self.normalizer}” rules"
            return f"Edited at {self.rate / 1000:g} kHz, {rules}."
        # Wrong features give plausible nonsense, so a model with a front end states its accuracy.
        right = [not is_wrong(each) for each in self.clips if each.truth and self.model.features]
        accuracy = f" Untouched, it gets {sum(right):,} of {len(right):,} labelled clips right." * bool(right)
        return (
            reading_line(self.model, self.fires_at) + accuracy if self.kind == "class" else self.model.reading
        )

    @property
    def rate(self) -> int:
        assert self.model.sample_rate
        return self.model.sample_rate

    @property
    def key(self) -> str:
        asked = [self.seed, self.target, self.threshold, self.noise, self.noise_digest, self.normalizer]
        tried = [self.share, [each.identity for each in self.conditions], self.second and self.second.key]
        # A Python edit keeps its name when it is rewritten, so only its answers tell two tests apart.
        own = [at for at, each in enumerate(self.conditions) if each.is_own]
        clips = [
            [c.digest, c.label, c.truth, [(s := c.edited[at]) and s.answer for at in own]] for c in self.clips
        ]
        return digest_of([self.model.key or self.model.source, self.model.labels, asked, tried, clips])

    @property
    def name(self) -> str:
        return short_name(self.model.source)

    @property
    def title(self) -> str:
        count, edits = len(self.clips), list(dict.fromkeys(each.edit for each in self.conditions))
        noun = "recordings" if self.kind == "words" else "clips"
        what = self.clips[0].name if count == 1 else f"{count:,} {noun} ({self.source})"
        under = " and ".join(edits) if len(edits) <= 2 else f"{len(edits)} edits"
        budget = f", {self.share:.0%} of the sweep" if self.share and not self.cases else ""
        return f"{' and '.join(each.name for each in self.tests)} on {what}, under {under}{budget}"

    @cached_property
    def is_labelled(self) -> bool:
        return any(each.label for each in self.clips)

    @cached_property
    def classes(self) -> dict[str, list[Tried]]:
        """The clips by class or speaker, largest first. Unlabelled, by a classifier's untouched answer."""
        groups: dict[str, list[Tried]] = {}
        for each in self.clips:
            by_answer = self.kind == "class" and not self.is_labelled
            groups.setdefault(each.untouched.answer if by_answer else each.label or "(no label)", []).append(
                each
            )
        return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))

    @cached_property
    def _align(self) -> Callable[[str, str], Alignment]:
        return cache(partial(align, normalizer=self.normalizer))

    def aligned(self, tried: Tried, column: int = -1) -> Alignment:
        """A transcript against what was said. A pair that was not tried gives the clean one's."""
        return self._align(tried.truth, (tried.said(column) or tried.untouched).answer)

    def broken_words(self, tried: Tried, column: int) -> tuple[int, ...]:
        """The places of the words that were right in the clean recording and are missed under a condition."""
        pairs = zip(self.aligned(tried).missed, self.aligned(tried, column).missed, strict=True)
        return tuple(place for place, (was, now) in enumerate(pairs) if now and not was)

    def still_fails(self, case: Case) -> bool:
        return any(self.aligned(self.clips[case.row], case.column).missed[word] for word in case.words)

    def fails(self, tried: Tried, column: int) -> bool:
        return tried.flips(column) and (self.kind != "words" or bool(self.broken_words(tried, column)))

    def outcome(self, column: int, clips: Sequence[Tried] | None = None) -> Outcome:
        tried = [each for each in clips or self.clips if each.edited[column]]
        flipped = Share.of(tried, lambda each: self.fails(each, column))
        found = partial(Outcome, column, self.conditions[column], flipped)
        if not tried:
            return found()
        if self.kind == "number":
            distinct = list({each.digest: each for each in tried}.values())
            before = float(np.mean([each.untouched.probability for each in distinct]))
            swings = [each.swing(column) for each in distinct]
            return found(before + float(np.mean(swings)), before, None, mean_interval(swings))
        if self.kind == "words":
            now, clean = (np.array([self.aligned(each, at).errors for each in tried]) for at in (column, -1))
            if not (words := np.array([self.aligned(each).words for each in tried])).any():
                return found()
            wers = (float(each.sum() / words.sum()) for each in (now, clean))
            intervals = (ratio_interval(each, words) for each in (now, now - clean))
            broken = sum(len(self.broken_words(each, column)) for each in tried)
            return found(next(wers), next(wers), next(intervals), next(intervals), broken=broken)
        known = [each for each in tried if each.truth]
        wrong, gains = Share.of(known, partial(is_wrong, column=column)), [_gain(c, column) for c in known]
        return found(
            flipped.value, 0.0, flipped.interval, flipped.interval, wrong, gains.count(-1), gains.count(1)
        )

    def by_class(self, column: int) -> dict[str, Outcome]:
        return {name: self.outcome(column, clips) for name, clips in self.classes.items()}

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Each condition's outcome, with the worst first. In a tie, the milder comes first."""

        def order(each: Outcome) -> tuple[bool, float, int]:
            harm = abs(each.rise) if self.kind == "number" else each.rise
            return each.value is None, -harm, each.condition.step

        return sorted(map(self.outcome, range(len(self.conditions))), key=order)

    def is_rescued_by(self, column: int) -> bool:
        """Whether more wrong answers become right under a condition than chance explains among so many."""
        columns = range(len(self.conditions))
        gains = {each.digest: [_gain(each, at) for at in columns] for each in self.clips if each.truth}
        return bool(gains) and paired_p(np.array(list(gains.values())))[0, column] <= BY_CHANCE

    @cached_property
    def failures(self) -> list[tuple[Tried, int]]:
        """Each clip that fails, with the column: mild conditions first, and then the largest changes."""

        def order(failure: tuple[Tried, int]) -> tuple[int, float]:
            size = len(self.broken_words(*failure)) if self.kind == "words" else abs(Tried.swing(*failure))
            return self.conditions[failure[1]].step * (self.kind != "number"), -size

        columns = range(len(self.conditions))
        return sorted(
            ((each, at) for at in columns for each in self.clips if self.fails(each, at)), key=order
        )

    def before_and_after(self, tried: Tried, column: int) -> tuple[Clip, Clip]:
        """What the model heard, or its excerpt. Raises EarmarkError if that cannot be made again."""
        clip = _first(tried.clip(), self.longest).at_rate(self.rate)
        if kept := self.sounds.get(sound_key(tried, column)):
            edited = decode_audio(base64.b64decode(kept), name="the edited clip")
        else:
            edited = edited_again(clip, self.conditions[column], self.noise, self.noise_digest, self.seed)
        heard = self.model.max_seconds if self.longest or self.model.drops_the_rest else None
        return _first(tried.excerpt(clip), heard), _first(tried.excerpt(edited), heard)


def is_wrong(tried: Tried, column: int = -1) -> bool:
    return (tried.said(column) or tried.untouched).answer != tried.truth


def sound_key(tried: Tried, column: int) -> str:
    return f"{tried.digest} {column}"


def packed(clip: Clip) -> str:
    return base64.b64encode(encode_audio(clip.samples, clip.rate, container="FLAC")).decode()


def _gain(tried: Tried, column: int) -> int:
    """1 if a condition rescues the clip, and -1 if it breaks it."""
    return is_wrong(tried) - is_wrong(tried, column)


def _first(clip: Clip, seconds: float | None) -> Clip:
    return replace(clip, samples=clip.between(0, seconds)) if seconds else clip
