"""Word alignment and pooled error rates, from jiwer. The reference always comes first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

import jiwer

from .normalize import DEFAULT_NORMALIZER, Words, split_words

Kind = Literal["equal", "substitute", "delete", "insert"]


@dataclass(frozen=True)
class Step:
    """One column of an alignment, in normalized tokens. The absent side is ""."""

    kind: Kind
    reference: str
    hypothesis: str


@dataclass(frozen=True)
class Alignment:
    reference: Words
    hypothesis: Words
    steps: tuple[Step, ...]
    character_errors: int

    @property
    def words(self) -> int:
        return len(self.reference.tokens)

    @property
    def characters(self) -> int:
        return len(self.reference.spelling)

    @property
    def errors(self) -> int:
        return sum(step.kind != "equal" for step in self.steps)

    @property
    def wer(self) -> float | None:
        """None for an empty reference."""
        return self.errors / self.words if self.words else None

    @property
    def missed(self) -> list[bool]:
        """For each reference token, whether it was substituted or deleted. Insertions label no word."""
        return [step.kind != "equal" for step in self.steps if step.kind != "insert"]


@dataclass(frozen=True)
class ErrorRates:
    """Totals over rows. The rates are fractions, and None where there is no reference word."""

    words: int
    substitutions: int
    deletions: int
    insertions: int
    characters: int
    character_errors: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        return self.errors / self.words if self.words else None

    @property
    def cer(self) -> float | None:
        return self.character_errors / self.characters if self.characters else None


def align(reference: str, hypothesis: str, normalizer: str = DEFAULT_NORMALIZER) -> Alignment:
    said, heard = split_words(reference, normalizer), split_words(hypothesis, normalizer)
    if said.tokens == heard.tokens:
        return Alignment(said, heard, tuple(Step("equal", token, token) for token in said.tokens), 0)
    texts = " ".join(said.tokens), " ".join(heard.tokens)
    letters = jiwer.process_characters(said.spelling, heard.spelling)
    steps = tuple(_steps(jiwer.process_words(*texts)))
    return Alignment(said, heard, steps, letters.substitutions + letters.deletions + letters.insertions)


def pool(alignments: Iterable[Alignment]) -> ErrorRates:
    """All errors over all words, so that a long row weighs more than a short one."""
    rows = list(alignments)
    kinds = [step.kind for row in rows for step in row.steps]
    return ErrorRates(
        words=sum(row.words for row in rows),
        substitutions=kinds.count("substitute"),
        deletions=kinds.count("delete"),
        insertions=kinds.count("insert"),
        characters=sum(row.characters for row in rows),
        character_errors=sum(row.character_errors for row in rows),
    )


def _steps(output: jiwer.WordOutput) -> Iterator[Step]:
    for chunk in output.alignments[0]:
        said = output.references[0][chunk.ref_start_idx : chunk.ref_end_idx]
        heard = output.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx]
        for reference, hypothesis in zip_longest(said, heard, fillvalue=""):
            yield Step(chunk.type, reference, hypothesis)  # type: ignore[arg-type]
