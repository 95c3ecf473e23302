"""Prophet's first experiment, replayed on recorded results: whose selection holds the most errors?

One unit is a table, a split and a method. It depends on nothing else, so units can be cached or spread out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import EarmarkError
from ..progress import Progress, no_progress
from ..storage.files import digest_of, read_document, write_document
from ..text.align import align
from ..text.normalize import DEFAULT_NORMALIZER
from .cost import speech_seconds
from .methods import METHODS, find_method, fit_aligned
from .ranker import Training

FEWEST_SENTENCES = 30
_SCORES_FORMAT = ("study-scores", 1)  # raise the version when a slow method changes: it is part of the key


@dataclass(frozen=True)
class StudyTable:
    """One recognizer's output on one corpus. Durations are seconds; missing ones are estimated."""

    name: str
    references: Sequence[str]
    hypotheses: Sequence[str]
    durations: Sequence[float | None] | None = None


@dataclass(frozen=True)
class StudySettings:
    methods: tuple[str, ...] = tuple(METHODS)
    budgets: tuple[int, ...] = (50, 100, 200, 400)  # each is the duration of so many random sentences
    splits: int = 3
    seed: int = 0
    normalizer: str = DEFAULT_NORMALIZER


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


def training_for(table: StudyTable, seed: int, normalizer: str, progress: Progress = no_progress) -> Training:
    split = split_rows(len(table.references), seed)
    results, validation = (
        [align(table.references[row], table.hypotheses[row], normalizer) for row in rows]
        for rows in (split.seed, split.validation)
    )
    return Training(results, validation, normalizer, seed, progress)


def score_candidates(
    table: StudyTable, method: str, training: Training, *, cache: Path | None = None
) -> np.ndarray:
    """One unit. The method sees only the candidates' texts: not their results, nor their true durations."""
    texts = [table.references[row] for row in split_rows(len(table.references), training.seed).candidates]
    path = None
    if cache is not None and find_method(method).slow:
        seen = [list(table.references), list(table.hypotheses), training.normalizer, training.seed]
        path = cache / f"{digest_of([_SCORES_FORMAT, method, *seen])}.json"
        if path.exists():
            return np.array(read_document(path, *_SCORES_FORMAT)["scores"])
    scores = fit_aligned(method, training)(texts, speech_seconds(texts)[0])
    if path:
        write_document(path, *_SCORES_FORMAT, {"scores": scores.tolist()})
    return scores
