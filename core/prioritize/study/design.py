"""What a study is run on: its tables, its settings, and the paper's split of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...corpora.sentences import Sentences
from ...errors import EarmarkError
from ...text.normalize import DEFAULT_NORMALIZER
from ..methods import METHODS
from ..prior import Prior

FEWEST_SENTENCES = 30
QUICK_METHODS = tuple(name for name, method in METHODS.items() if not method.slow)


@dataclass(frozen=True)
class StudyTable:
    """One recognizer's output on one corpus. Durations are seconds; missing ones are estimated.

    `prior` replaces the bundled one, for a corpus that the bundled one has seen.
    """

    name: str
    references: Sequence[str]
    hypotheses: Sequence[str]
    durations: Sequence[float | None] | None = None
    prior: Prior | None = None

    def __post_init__(self) -> None:
        if len(self.references) < FEWEST_SENTENCES:
            raise EarmarkError(
                f"A study needs at least {FEWEST_SENTENCES} results in a table, and {self.name} has "
                f"{len(self.references)}. Several hundred give a useful answer."
            )


@dataclass(frozen=True)
class StudySettings:
    """A budget is the duration of so many random sentences. Split n is drawn with the seed `seed` + n."""

    methods: Sequence[str] = QUICK_METHODS
    budgets: Sequence[int] = (50, 100, 200, 400)
    splits: int = 3
    seed: int = 0
    normalizer: str = DEFAULT_NORMALIZER

    def __post_init__(self) -> None:
        if self.splits < 1:
            raise EarmarkError(f"A study needs at least 1 split, not {self.splits}.")
        if min(self.budgets, default=0) < 1:
            raise EarmarkError(f"A study needs budgets of 1 sentence or more, not {list(self.budgets)}.")


@dataclass(frozen=True)
class Split:
    """Row numbers. `test` is set aside, as the paper does, and no ranking sees it."""

    seed: np.ndarray
    validation: np.ndarray
    candidates: np.ndarray
    test: np.ndarray


def split_rows(rows: int, seed: int) -> Split:
    """8:1:1 into selection, validation and test. A tenth of selection is the seed."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    test, validation, selection = np.split(shuffled, [rows // 10, 2 * (rows // 10)])
    cut = len(selection) // 10
    return Split(selection[:cut], validation, selection[cut:], test)


def usable_budgets(budgets: Sequence[int], candidates: int) -> list[int]:
    return sorted({budget for budget in budgets if budget < candidates}) or [max(1, candidates // 4)]


def budget_seconds(
    seconds: np.ndarray, candidates: np.ndarray, budgets: Sequence[int], seed: int
) -> np.ndarray:
    """The duration of so many random candidates. It is the same for every method."""
    drawn = np.random.default_rng([seed, 2]).permutation(np.sort(candidates))
    return seconds[drawn].cumsum()[np.array(budgets) - 1]


def how_many_fit(seconds: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """A selection is the longest start of a ranking that fits, and never empty."""
    return np.maximum(np.searchsorted(seconds.cumsum(), limits + 1e-6), 1)


def study_tables(results: Sequence[Sentences], *, by: str | None = None) -> list[StudyTable]:
    return [
        StudyTable(each.name, *(each.rows[column].tolist() for column in ("text", "hypothesis", "duration")))
        for each in cut_at(results, by)
    ]


def cut_at(files: Sequence[Sentences], by: str | None) -> list[Sentences]:
    """Named for their files, with a number where two files have one name. `by` cuts each at a column."""
    stems = [each.name.rsplit(".", 1)[0] or each.name for each in files]
    names = [f"{stem} ({at + 1})" if stems.count(stem) > 1 else stem for at, stem in enumerate(stems)]
    return [
        replace(each, name=part, rows=rows.reset_index(drop=True))
        for name, each in zip(names, files, strict=True)
        for part, rows in _parts(name, each.rows, by)
    ]


def _parts(name: str, rows: pd.DataFrame, by: str | None) -> list[tuple[str, pd.DataFrame]]:
    if not by:
        return [(name, rows)]
    if by not in rows:
        raise EarmarkError(f"{name} has no column {by!r}. It has {', '.join(map(repr, rows.columns[:20]))}.")
    return [(f"{name}: {value or '(blank)'}", part) for value, part in rows.groupby(by, dropna=False)]
