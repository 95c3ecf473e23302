"""A transcript as words that can be explained, each with what was said in its place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from ..audio.clip import Clip
from ..audio.loudness import sounding
from ..audio.regions import Region
from ..errors import EarmarkError
from ..models.target import WordTarget
from ..text.align import Alignment, align
from ..text.normalize import DEFAULT_NORMALIZER, Words, counts_characters, tokenize

_EDGE_MARKS = '.,;:!?"“”„«»()[]…—–-¿¡。，、！？'
_NUMBERED = re.compile(r"(.+)#(\d{1,6})")
_QUOTED_LETTERS = 300
_SOUNDING_DB, _PAUSE_SECONDS, _DROPPED_WORD_SECONDS = 30, 0.15, 0.2

_Column = tuple[int, int, bool]  # how many tokens were said and heard, and whether they are wrong


@dataclass(frozen=True)
class Word:
    """A word that was `heard`, or the few that make up one error. `said` is None without a reference.

    A dropped word has nothing heard, and an inserted one nothing said. `letters` is its slice of the
    transcript. `heard_tokens` and `said_tokens` are its slices of the normalized transcript and reference.
    """

    heard: str
    said: str | None
    is_error: bool
    letters: tuple[int, int]
    heard_tokens: tuple[int, int]
    said_tokens: tuple[int, int]
    time: Region | None = None


@dataclass(frozen=True)
class Transcript:
    """What a recognizer wrote for a clip. One that gives only text `has_odds` False, and no words' times."""

    text: str
    reference: str | None
    words: tuple[Word, ...]
    normalizer: str = DEFAULT_NORMALIZER
    has_odds: bool = False

    def target(self, position: int) -> WordTarget:
        word = self.words[position]
        return WordTarget(
            "word", 0, word.heard, said=word.said if word.is_error else None, has_odds=self.has_odds
        )

    def timed(self, times: np.ndarray, clip: Clip) -> "Transcript":
        """This transcript, timed from its letters' `times`. A dropped word lies between its neighbours."""
        loud, words = sounding(clip, within_db=_SOUNDING_DB, pause_seconds=_PAUSE_SECONDS), []
        for word in self.words:
            first, last = word.letters
            if word.heard:
                start, end = times[first, 0], times[last - 1, 1]
            else:
                later = (times[at, 0] for at in range(first, len(times)) if self.text[at].isalnum())
                start, end = times[first - 1, 1] if first else 0, next(later, clip.seconds)
                missing = max(0, _DROPPED_WORD_SECONDS - (end - start)) / 2
                start, end = max(start - missing, 0), min(end + missing, clip.seconds)
            # An alignment gives a pause to the word beside it.
            if inside := [each for each in loud if each.start < end and each.end > start]:
                start, end = max(start, inside[0].start), min(end, inside[-1].end)
            words.append(replace(word, time=Region(round(float(start), 3), round(float(max(start, end)), 3))))
        return replace(self, words=tuple(words))

    def is_written(self, word: Word, other: str) -> bool:
        """Whether another transcript of the clip has this word too. For a dropped one, the same gap."""
        if not word.heard:
            return not self.is_restored(word, other)
        return _holds(*self._tokens(self.text, other), word.heard_tokens)

    def is_restored(self, word: Word, other: str) -> bool:
        """Whether another transcript has what was said in place of this error."""
        if not word.is_error:
            return False
        said, heard = self._tokens(self.reference or "", other)
        if word.said:
            return _holds(said, heard, word.said_tokens)
        # An inserted word has gone only if nothing else stands between its neighbours.
        at = word.said_tokens[0]
        return _holds(["", *said, ""], ["", *heard, ""], (at, at + 2))

    def errors_in(self, other: str) -> int:
        return Levenshtein.distance(*self._tokens(self.reference or "", other))

    def corrected(self, word: Word) -> str:
        """The text with this one error put right, in the recognizer's own case and punctuation."""
        (start, end), said = word.letters, word.said or ""
        before, after = self.text[:start], self.text[end:]
        if (self.reference or "").isupper():
            said = re.sub(r"\bi\b", "I", said.lower())
        if not before.strip() and self.text[:1].isupper():
            said = said[:1].upper() + said[1:]
        if not word.heard and not counts_characters(self.normalizer):
            said = f" {said}" if before else f"{said} "
        if not said:
            return " ".join((before.rstrip() + after if before else after.lstrip(_EDGE_MARKS)).split())
        return " ".join((before + said + after).split())

    def find(self, wanted: str | int) -> list[int]:
        """The positions of a word that was heard or said, errors first. `the#2` is the second "the"."""
        if isinstance(wanted, int):
            if not 0 <= wanted < len(self.words):
                raise EarmarkError(f"The transcript has {len(self.words)} words, and none at {wanted}.")
            return [wanted]
        name, number = match.groups() if (match := _NUMBERED.fullmatch(wanted.strip())) else (wanted, None)
        found = [at for at, word in enumerate(self.words) if self._is_named(word, name)]
        if not found and self.words:
            missing = "Give the reference (--text) to ask about a word that was missed."
            raise EarmarkError(
                f"The recognizer wrote “{self.text[:_QUOTED_LETTERS]}”, which has no word “{name}”. "
                + (missing if self.reference is None else "Neither has the reference.")
            )
        if not found:
            raise EarmarkError(
                "The recognizer wrote no word for this clip. Give the reference (--text) to ask about a word "
                "that was missed."
            )
        if number is None:
            return sorted(found, key=lambda at: not self.words[at].is_error)
        if not 1 <= int(number) <= len(found):
            raise EarmarkError(f"There is no {name}#{number}. The numbers go from 1 to {len(found)}.")
        return [found[int(number) - 1]]

    def position_of(self, said_tokens: tuple[int, int]) -> int:
        """The first error that touches these tokens of the reference, or else the word that is there."""
        start, end = said_tokens

        def fit(at: int) -> tuple[bool, bool, bool]:
            first, last = self.words[at].said_tokens
            is_error, touches = self.words[at].is_error, first <= end and last >= start
            overlaps = (first < end and last > start) or (touches and (first == last or start == end))
            return overlaps and is_error, overlaps and last > first, touches

        return max(range(len(self.words)), key=fit)

    def _is_named(self, word: Word, name: str) -> bool:
        for rules in (self.normalizer, "basic"):  # the first would read "twenty one" only as 21
            wanted = " ".join(tokenize(name, rules))
            sides = (" ".join(tokenize(side, rules)) for side in (word.heard, word.said or ""))
            if wanted and any(f" {wanted} " in f" {side} " for side in sides):
                return True
        return False

    def _tokens(self, first: str, second: str) -> tuple[list[str], list[str]]:
        return tokenize(first, self.normalizer), tokenize(second, self.normalizer)


def words_of(text: str, reference: str | None, normalizer: str) -> tuple[Word, ...]:
    """A transcript's words, without those that the normalizer does not score, such as "um" or a dash."""
    aligned = align(text if reference is None else reference, text, normalizer)
    places = _places(text, aligned.hypothesis)
    said_places = _places(text if reference is None else reference, aligned.reference)
    words: list[Word] = []
    said_at = heard_at = end = 0
    for said_count, heard_count, is_error in _whole_words(aligned):
        said, heard = (said_at, said_at + said_count), (heard_at, heard_at + heard_count)
        start, end = _letters(text, aligned.hypothesis, places, heard) if heard_count else (end, end)
        spoken = None
        if reference is not None:
            within = _letters(reference, aligned.reference, said_places, said) if said_count else (0, 0)
            spoken = " ".join(reference[slice(*within)].split())
        words.append(Word(text[start:end], spoken, is_error, (start, end), heard, said))
        said_at, heard_at = said[1], heard[1]
    return tuple(words)


def _places(text: str, words: Words) -> list[int]:
    """Where each written word starts."""
    starts, at = [], 0
    for word in words.written:
        starts.append(at := text.index(word, at))
        at += len(word)
    return starts


def _letters(text: str, words: Words, places: Sequence[int], tokens: tuple[int, int]) -> tuple[int, int]:
    first, last = words.spans[tokens[0]][0], words.spans[tokens[1] - 1][-1]
    whole = text[places[first] : places[last] + len(words.written[last])]
    bare = whole.strip(_EDGE_MARKS) or whole
    return (start := places[first] + whole.index(bare)), start + len(bare)


def _whole_words(aligned: Alignment) -> list[_Column]:
    """The alignment's columns, joined where a cut would fall inside a written word, such as "won't"."""

    def is_inside(words: Words, at: int) -> bool:
        return 0 < at < len(words.spans) and words.spans[at - 1][-1] >= words.spans[at][0]

    columns: list[_Column] = []
    said_at = heard_at = 0
    for ours, theirs in word_pairs(aligned):
        said, heard, is_error = len(ours), len(theirs), ours != theirs
        joined = (0, 0, False)
        if is_inside(aligned.reference, said_at) or is_inside(aligned.hypothesis, heard_at):
            joined = columns.pop()
        columns.append((joined[0] + said, joined[1] + heard, joined[2] or is_error))
        said_at, heard_at = said_at + said, heard_at + heard
    return columns


def word_pairs(aligned: Alignment) -> Iterator[tuple[list[str], list[str]]]:
    """The tokens that were said and heard, for each right word and each error that can be explained.

    A run of errors is cut where its two spellings, letter against letter, both have a space.
    """
    for is_right, run in groupby(aligned.steps, lambda step: step.kind == "equal"):
        steps = list(run)
        if is_right:
            yield from (([step.reference], [step.hypothesis]) for step in steps)
            continue
        said = " ".join(filter(None, (step.reference for step in steps)))
        heard = " ".join(filter(None, (step.hypothesis for step in steps)))
        cuts = [
            (block.a + at, block.b + at)
            for block in Levenshtein.opcodes(said, heard).as_matching_blocks()
            for at in range(block.size)
            if said[block.a + at] == " "
        ]
        for start, end in zip([(0, 0), *cuts], [*cuts, (len(said), len(heard))], strict=True):
            yield said[start[0] : end[0]].split(), heard[start[1] : end[1]].split()


def _holds(tokens: list[str], other: list[str], part: tuple[int, int]) -> bool:
    """Whether `other` has this part of `tokens` in its place: an alignment that pairs them loses no match."""
    start, end = part
    best, size = LCSseq.similarity(tokens, other), end - start
    return any(
        LCSseq.similarity(tokens[:start], other[:at])
        + size
        + LCSseq.similarity(tokens[end:], other[at + size :])
        == best
        for at in range(len(other) - size + 1)
        if other[at : at + size] == tokens[start:end]
    )
