"""A Stress: what a classifier said of each clip, untouched and under each condition."""

import base64
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..audio.clip import Clip
from ..audio.codec import decode_audio, encode_audio, load_audio
from ..audit.reading import reading_line
from ..errors import EarmarkError
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..models.target import kind_of, usual_threshold
from ..stats import BY_CHANCE, paired_p
from ..storage.documents import ResultKind
from ..storage.files import digest_of, locked
from ..storage.workspace import ASSETS
from .conditions import Condition, edited_again

PLAYED_SECONDS = 30
SOUNDS_KEPT = 24  # of the failures under Python edits, which cannot be made again
HEADING = "Stress test"
RECORDED = ASSETS / "stress"
_Z = 1.959964

S = TypeVar("S", bound=Any)


@dataclass(frozen=True)
class Said:
    """A model's `answer`, and its `probability` for the class that is watched."""

    answer: str
    probability: float


@dataclass(frozen=True)
class Tried:
    """One clip. `edited` follows the test's conditions, with None where the model failed.

    `label` is the clip's class in its folder, and `truth` is the answer that the model should give for that
    class. Either may be empty. `watched` names the class whose probability is recorded.
    """

    name: str
    file: str
    digest: str
    label: str
    truth: str
    watched: str = ""
    untouched: Said = Said("", 0)
    edited: list[Said | None] = field(default_factory=list)
    peak: float = 0.0

    def flips(self, column: int) -> bool:
        return (said := self.edited[column]) is not None and said.answer != self.untouched.answer


@dataclass(frozen=True)
class Share:
    """A `count` out of a number of `clips`, with Wilson's 95% interval, which `copies` do not narrow."""

    count: int
    clips: int
    copies: int = 0

    @property
    def value(self) -> float:
        return self.count / self.clips if self.clips else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        distinct = self.clips - self.copies
        middle = self.value * distinct + _Z**2 / 2
        reach = _Z * (self.value * distinct * (1 - self.value) + _Z**2 / 4) ** 0.5
        total = distinct + _Z**2
        return max(0.0, (middle - reach) / total), min(1.0, (middle + reach) / total)


@dataclass(frozen=True)
class Outcome:
    """What a condition did to some clips. `wrong`, `broken` and `rescued` count those with a known truth."""

    column: int
    condition: Condition
    flipped: Share
    wrong: Share
    broken: int
    rescued: int


@dataclass(frozen=True, eq=False)
class Stress:
    """A classifier's stress test. `target` and `threshold` are those that the user asked for.

    `expected` names the edits that never fail the gate. `sounds` keeps the audio of some flips under Python
    edits. `unanswered` has the digests of the clips that were read, but on which the model failed untouched.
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
    sounds: dict[str, str] = field(default_factory=dict, repr=False)
    skipped: dict[str, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    expected: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = field(default=(), repr=False)
    noise_digest: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not self.conditions or {len(each.edited) for each in self.clips} != {len(self.conditions)}:
            raise EarmarkError("A stress test needs an entry for each clip under each condition.")
        if self.seed < 0:
            raise EarmarkError(f"The seed must be 0 or more, not {self.seed}.")

    @property
    def fires_at(self) -> float | None:
        """The threshold that was used, or None for a model whose top class is its answer."""
        is_detector = kind_of(self.model, len(self.model.labels or ())) == "detector"
        return (self.threshold or usual_threshold(self.model)) if is_detector else None

    @property
    def reading(self) -> str:
        """With the accuracy if the model has a front end, since wrong features give plausible nonsense."""
        right = [each.untouched.answer == each.truth for each in self.clips if each.truth]
        accuracy = f" Untouched, it gets {sum(right):,} of {len(right):,} labelled clips right."
        return reading_line(self.model, self.fires_at) + accuracy * bool(right and self.model.features)

    @property
    def key(self) -> str:
        asked = [self.seed, self.target, self.threshold, self.noise, [c.identity for c in self.conditions]]
        # A Python edit keeps its name when it is rewritten, so only its answers tell two tests apart.
        own = [at for at, each in enumerate(self.conditions) if each.is_own]
        clips = [[c.digest, c.label, c.truth, [c.flips(at) for at in own]] for c in self.clips]
        return digest_of(
            [self.model.key or self.model.source, self.model.labels, self.noise_digest, asked, clips]
        )

    @property
    def name(self) -> str:
        return short_name(self.model.source)

    @property
    def title(self) -> str:
        what = self.clips[0].name if len(self.clips) == 1 else f"{len(self.clips):,} clips ({self.source})"
        return f"{self.name} on {what}, under {edits_in_words(self.conditions)}"

    @cached_property
    def is_labelled(self) -> bool:
        return any(each.label for each in self.clips)

    @cached_property
    def classes(self) -> dict[str, list[Tried]]:
        """The clips grouped by label, or without labels by the model's untouched answer, largest first."""
        groups: dict[str, list[Tried]] = {}
        for each in self.clips:
            groups.setdefault(self.class_of(each), []).append(each)
        return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))

    def class_of(self, clip: Tried) -> str:
        return (clip.label or "(no label)") if self.is_labelled else clip.untouched.answer

    def outcome(self, column: int, clips: Sequence[Tried] | None = None) -> Outcome:
        pairs = [(each, said) for each in clips or self.clips if (said := each.edited[column])]
        known = [
            (each.untouched.answer == each.truth, s.answer == each.truth) for each, s in pairs if each.truth
        ]
        return Outcome(
            column,
            self.conditions[column],
            Share(sum(each.flips(column) for each, _ in pairs), len(pairs), _copies(c for c, _ in pairs)),
            Share(sum(not now for _, now in known), len(known), _copies(c for c, _ in pairs if c.truth)),
            sum(was and not now for was, now in known),
            sum(now and not was for was, now in known),
        )

    def by_class(self, column: int) -> dict[str, Outcome]:
        return {name: self.outcome(column, clips) for name, clips in self.classes.items()}

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The conditions that flip the largest share of clips come first. In a tie, the milder one does."""
        outcomes = map(self.outcome, range(len(self.conditions)))
        return sorted(outcomes, key=lambda each: (-each.flipped.value, each.condition.step))

    def is_rescued_by(self, column: int) -> bool:
        """Whether more wrong answers become right under a condition than chance explains among so many."""
        gains = {
            each.digest: [
                (said.answer == each.truth) - (each.untouched.answer == each.truth) if said else 0
                for said in each.edited
            ]
            for each in self.clips
            if each.truth
        }
        return bool(gains) and paired_p(np.array(list(gains.values())))[0, column] <= BY_CHANCE

    def flips(self, columns: Iterable[int]) -> list[tuple[Tried, int]]:
        """Each clip that flips, with the column: mild conditions first, and then the largest swings."""

        def order(flip: tuple[Tried, int]) -> tuple[int, float]:
            clip, said = flip[0], flip[0].edited[flip[1]]
            assert said
            return self.conditions[flip[1]].step, -abs(said.probability - clip.untouched.probability)

        return sorted(((each, at) for at in columns for each in self.clips if each.flips(at)), key=order)

    def before_and_after(self, tried: Tried, column: int) -> tuple[Clip, Clip]:
        """What the model heard. Raises EarmarkError if the clip's file has moved or changed."""
        assert self.model.sample_rate
        clip = unchanged(load_audio(ASSETS / tried.file), tried.digest).at_rate(self.model.sample_rate)
        if kept := self.sounds.get(sound_key(tried.digest, column)):
            edited = unpacked(kept)
        else:
            edited = edited_again(clip, self.conditions[column], self.noise, self.noise_digest, self.seed)
        before, after = (
            replace(each, samples=each.between(0, self.model.max_seconds or each.seconds))
            for each in (clip, edited)
        )
        return before, after


STRESSES = ResultKind("stress", 2, Stress, heading=HEADING, folder="stress")


def _copies(clips: Iterable[Tried]) -> int:
    digests = [each.digest for each in clips]
    return len(digests) - len(set(digests))


def wrong_untouched(clips: Iterable[Tried]) -> Share:
    known = [each.untouched.answer != each.truth for each in clips if each.truth]
    return Share(sum(known), len(known))


def edits_in_words(conditions: Sequence[Condition]) -> str:
    names = list(dict.fromkeys(each.edit for each in conditions))
    return " and ".join(names) if len(names) <= 2 else f"{len(names)} edits"


def unchanged(clip: Clip, digest: str) -> Clip:
    if clip.digest != digest:
        raise EarmarkError(f"{clip.name} has changed since the test, so it cannot be played as it was heard.")
    return clip


def sound_key(digest: str, column: int) -> str:
    return f"{digest} {column}"


def packed(clip: Clip) -> str:
    return base64.b64encode(encode_audio(clip.samples, clip.rate, container="FLAC")).decode()


def unpacked(text: str) -> Clip:
    return decode_audio(base64.b64decode(text), name="the edited clip")


def store_with_marks(kind: ResultKind[S], result: S, owner: str) -> S:
    """Stores a test. If it repeats a stored one, the edits marked expected there stay marked."""
    with locked(path := kind.path_of(result, owner)):
        with suppress(EarmarkError):
            result = replace(result, expected=kind.load(path).expected)
        kind.save(result, path)
    return result


def mark_expected(kind: ResultKind[S], path: Path, edit: str, *, is_expected: bool) -> None:
    with locked(path):
        result = kind.load(path)
        others = [name for name in result.expected if name != edit]
        kind.save(replace(result, expected=(*others, *[edit] * is_expected)), path)
