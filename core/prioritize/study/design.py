"""What a study is run on: its tables and settings, the paper's split of a table, and each method's task."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...corpora.sentences import Sentences
from ...errors import EarmarkError
from ...progress import Progress
from ...recognition.readings import distinct_names
from ...storage.documents import Cache
from ...storage.files import digest_of
from ...storage.workspace import workspace
from ...tables.sheet import count_of, first_few
from ...text.normalize import DEFAULT_NORMALIZER, language_of, tokenize
from ...units import Unit
from ..methods import METHODS, can_read, fit_aligned, require_readable
from ..plan import order, speech_seconds
from ..prior import Prior
from ..ranker import Training

FEWEST_SENTENCES = 30
QUICK_METHODS = tuple(name for name, method in METHODS.items() if not method.slow)
ORACLE = "oracle"
_SCORES: Cache[list[float]] = Cache("study-scores", list[float])
_METHODS_VERSION = 2  # part of the scores' key: raise it when a slow method changes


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
        if "all" in self.methods:
            named = [name for each in self.methods for name in (METHODS if each == "all" else [each])]
            object.__setattr__(self, "methods", named)
        if self.splits < 1:
            raise EarmarkError(f"A study needs at least 1 split, not {self.splits}.")
        if min(self.budgets, default=0) < 1:
            raise EarmarkError(f"A study needs budgets of 1 sentence or more, not {list(self.budgets)}.")

    def __str__(self) -> str:
        parts = [
            ", ".join(TITLES.get(name, name) for name in self.methods),
            f"budget {', '.join(map(str, self.budgets))}",
            count_of(self.splits, "split"),
            f"seed {self.seed}" * bool(self.seed),
            f"normalizer {self.normalizer}" * (self.normalizer != DEFAULT_NORMALIZER),
        ]
        return " · ".join(filter(None, parts))


@dataclass(frozen=True)
class Split:
    """The row numbers of each part. `test` is set aside, as in the paper, and no ranking sees it."""

    seed: np.ndarray
    validation: np.ndarray
    candidates: np.ndarray
    test: np.ndarray


def split_rows(rows: int, seed: int) -> Split:
    """Split rows 8:1:1 into selection, validation and test. A tenth of the selection is the seed."""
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
    """Count the sentences at the top of a ranking that fit in each limit, but at least one."""
    return np.maximum(np.searchsorted(seconds.cumsum(), limits + 1e-6), 1)


def study_table(results: Sentences) -> StudyTable:
    rows = results.rows
    return StudyTable(
        results.name, rows["text"].tolist(), rows["hypothesis"].tolist(), rows["duration"].tolist()
    )


def tables_by_group(files: Sequence[Sentences], by: str | None) -> tuple[list[Sentences], list[str]]:
    """Make a table of each file, or of each group in the column `by`. Small groups get a note instead."""
    tables = [replace(each, name=name) for each, name in zip(files, distinct_names(files), strict=True)]
    if not by:
        return tables, []
    groups = [
        replace(table, name=f"{table.name}: {value or '(blank)'}", rows=rows.reset_index(drop=True), notes=())
        for table in tables
        for value, rows in table.rows.groupby(table.column_named(by), dropna=False)
    ]
    small = [f"{each.name} ({len(each)})" for each in groups if len(each) < FEWEST_SENTENCES]
    if groups and len(small) == len(groups):
        raise EarmarkError(
            f"A study needs at least {FEWEST_SENTENCES} rows in a group, and no {by!r} has so many."
        )
    notes = [f"Left out, for having fewer than {FEWEST_SENTENCES} rows: {first_few(small)}."] if small else []
    return [each for each in groups if len(each) >= FEWEST_SENTENCES], notes


@dataclass(frozen=True)
class Control:
    """A method with one thing changed, to show where a win comes from.

    `rescale` takes its scores and each candidate's estimated seconds a word.
    """

    title: str
    method: str
    rescale: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda scores, pace: scores
    withheld: tuple[str, ...] = ()  # parts of the training data


CONTROLS = {
    "auto-per-word": Control("Auto, per word", "auto", np.multiply),
    "auto-no-seed": Control("Auto, no seed", "auto", withheld=("results", "validation")),
    "auto-no-validation": Control("Auto, no validation rows", "auto", withheld=("validation",)),
    "prophet-per-second": Control("Prophet, per second", "prophet", np.divide),
}
TITLES = {name: each.title for table in (METHODS, CONTROLS) for name, each in table.items()} | {
    ORACLE: "Oracle"
}


def score_cache() -> Path:
    """The folder of saved scores. They are keyed by a table's whole content, so all owners share it."""
    return workspace() / "study-scores"


def check_methods(methods: Sequence[str]) -> None:
    for method in methods:
        if method not in METHODS and method not in CONTROLS:
            raise EarmarkError(f"Unknown method {method!r}. Choose from: {', '.join([*METHODS, *CONTROLS])}.")


def is_slow(method: str) -> bool:
    return METHODS[_underlying(method)].slow


def readable_methods(settings: StudySettings) -> tuple[StudySettings, list[str]]:
    """The settings without the methods that do not know their language, and a note on those."""
    check_methods(settings.methods)
    others = [each for each in settings.methods if not can_read(_underlying(each), settings.normalizer)]
    if not others:
        return settings, []
    if set(settings.methods) <= {*others, "random"}:
        require_readable(_underlying(others[0]), settings.normalizer)
    kept = replace(settings, methods=[each for each in settings.methods if each not in others])
    return kept, [f"Left out, for knowing only English: {', '.join(TITLES[each] for each in others)}."]


def _underlying(method: str) -> str:
    return CONTROLS[method].method if method in CONTROLS else method


@dataclass(frozen=True, eq=False)
class Scoring:
    """A method's task. It sees only the `candidates`' texts: not their results, nor their true durations."""

    table: StudyTable
    method: str
    training: Training
    candidates: np.ndarray

    @property
    def texts(self) -> list[str]:
        return [self.table.references[row] for row in self.candidates]

    def unit(self, cache: Path | None) -> Unit[list[float]]:
        """The work of scoring. A control's unit is its method's, so that they share a trained network."""
        control = CONTROLS.get(self.method, Control("", self.method))
        training = replace(self.training, **dict.fromkeys(control.withheld, ()))  # type: ignore[arg-type]
        path = cache / f"{self._key(control.method)}.json" if cache and is_slow(control.method) else None
        return _SCORES.unit(partial(_scores, control.method, training, self.texts), path)

    def ranking(self, scores: Sequence[float]) -> np.ndarray:
        """The candidates' row numbers, best first, from the unit's result."""
        values = np.array(scores)
        if control := CONTROLS.get(self.method):
            values = control.rescale(values, _pace(self.texts, self.training.normalizer))
        return self.candidates[order(values)]

    def _key(self, method: str) -> str:
        table, training = self.table, self.training
        seen = [list(table.references), list(table.hypotheses), training.normalizer, training.seed]
        return digest_of(
            [_METHODS_VERSION, method, seen, self.candidates.tolist(), os.environ.get("EARMARK_BERT")]
        )


def _scores(method: str, training: Training, texts: Sequence[str], progress: Progress) -> list[float]:
    ranker = fit_aligned(method, replace(training, progress=progress))
    return ranker(texts, speech_seconds(texts, None, training.language)[0]).tolist()


def _pace(texts: Sequence[str], normalizer: str) -> np.ndarray:
    seconds, _ = speech_seconds(texts, None, language_of(normalizer))
    return seconds / [max(len(tokenize(text, normalizer)), 1) for text in texts]
