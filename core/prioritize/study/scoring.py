"""One unit of a study: a method's scores for one split's candidates. Slow ones are cached."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import EarmarkError
from ...storage.files import digest_of, read_document, write_document
from ...storage.workspace import workspace
from ...text.normalize import tokenize
from ..cost import speech_seconds
from ..methods import METHODS, fit_aligned
from ..ranker import Training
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


def score_candidates(table: StudyTable, method: str, training: Training, cache: Path | None) -> np.ndarray:
    """The method sees only the candidates' texts: not their results, nor their true durations."""
    texts = [table.references[row] for row in split_rows(len(table.references), training.seed).candidates]
    if control := CONTROLS.get(method):
        training = replace(training, **dict.fromkeys(control.withheld, ()))  # type: ignore[arg-type]
        scores = score_candidates(table, control.method, training, cache)
        return control.rescale(scores, _pace(texts, training.normalizer))
    path = cache / f"{_key(table, method, training)}.json" if cache and is_slow(method) else None
    if path:
        with suppress(EarmarkError, KeyError):
            return np.array(read_document(path, *_FORMAT)["scores"])
    scores = fit_aligned(method, training)(texts, speech_seconds(texts)[0])
    if path:
        write_document(path, *_FORMAT, {"scores": scores.tolist()})
    return scores


def _pace(texts: Sequence[str], normalizer: str) -> np.ndarray:
    return speech_seconds(texts)[0] / [max(len(tokenize(text, normalizer)), 1) for text in texts]


def _key(table: StudyTable, method: str, training: Training) -> str:
    seen = [list(table.references), list(table.hypotheses), training.normalizer, training.seed]
    return digest_of([_FORMAT, method, *seen, *filter(None, [os.environ.get("EARMARK_BERT")])])
