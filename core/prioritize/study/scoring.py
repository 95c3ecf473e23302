"""One unit of a study: a method's scores for one split's candidates. Slow ones are cached."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import EarmarkError
from ...progress import Progress
from ...storage.files import digest_of
from ...storage.kept import kept_unit
from ...storage.workspace import workspace
from ...text.normalize import tokenize
from ...units import Unit
from ..cost import speech_seconds
from ..methods import METHODS, fit_aligned
from ..ranker import Training
from ..selection import order
from .design import StudyTable, split_rows

ORACLE = "oracle"
_FORMAT = ("study-scores", 1)  # raise the version when a slow method changes: it is part of the key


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
    """Keyed by a table's whole content, so one folder serves every owner."""
    return workspace() / "study-scores"


def check_methods(methods: Sequence[str]) -> None:
    for method in methods:
        if method not in METHODS and method not in CONTROLS:
            raise EarmarkError(f"Unknown method {method!r}. Choose from: {', '.join([*METHODS, *CONTROLS])}.")


def is_slow(method: str) -> bool:
    return METHODS[CONTROLS[method].method if method in CONTROLS else method].slow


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
        """A control's unit is its method's, so that they share a trained network."""
        control = CONTROLS.get(self.method, Control("", self.method))
        training = replace(self.training, **dict.fromkeys(control.withheld, ()))  # type: ignore[arg-type]
        path = cache / f"{self._key(control.method)}.json" if cache and is_slow(control.method) else None
        return kept_unit(partial(_scores, control.method, training, self.texts), path, _FORMAT, "scores")

    def ranking(self, scores: Sequence[float]) -> np.ndarray:
        """The candidates' row numbers, best first, from the unit's result."""
        values = np.array(scores)
        if control := CONTROLS.get(self.method):
            values = control.rescale(values, _pace(self.texts, self.training.normalizer))
        return self.candidates[order(values)]

    def _key(self, method: str) -> str:
        table, training = self.table, self.training
        seen = [list(table.references), list(table.hypotheses), training.normalizer, training.seed]
        usual = split_rows(len(table.references), training.seed).candidates
        split = [] if np.array_equal(usual, self.candidates) else [self.candidates.tolist()]
        return digest_of([_FORMAT, method, *seen, *split, *filter(None, [os.environ.get("EARMARK_BERT")])])


def _scores(method: str, training: Training, texts: Sequence[str], progress: Progress) -> list[float]:
    ranker = fit_aligned(method, replace(training, progress=progress))
    return ranker(texts, speech_seconds(texts)[0]).tolist()


def _pace(texts: Sequence[str], normalizer: str) -> np.ndarray:
    return speech_seconds(texts)[0] / [max(len(tokenize(text, normalizer)), 1) for text in texts]
