"""Runs a study: every method on every split of every table, then what each budget would have found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import EarmarkError
from ...progress import Progress, no_progress
from ...text.align import Alignment, align, pool
from ..cost import speech_seconds
from ..ranker import NothingToLearn, Training
from ..selection import order
from .design import StudySettings, StudyTable, split_rows
from .result import CURVE_SHARES, LIFTS, Study
from .scoring import ORACLE, TITLES, check_methods, score_candidates

_SHUFFLES = 100  # random's figures divide all others, so one unlucky shuffle must not set them
_REPEATS_WORTH_A_NOTE = 0.05
_COUNTS = ("sentences", "seconds", "errors", "words", "character_errors", "characters")
_SECONDS, _ERRORS = _COUNTS.index("seconds"), _COUNTS.index("errors")


@dataclass(frozen=True, eq=False)
class _Prepared:
    table: StudyTable
    rows: list[Alignment]
    counts: np.ndarray  # (rows, _COUNTS)
    estimated: bool
    budgets: list[int]


def run_study(
    tables: Sequence[StudyTable],
    settings: StudySettings,
    *,
    cache: Path | None = None,
    progress: Progress = no_progress,
) -> Study:
    """Random and the oracle always run. `cache` keeps trained methods' scores, so a study can resume."""
    check_methods(settings.methods)
    progress("Aligning the results", 0, 1)
    prepared = [_prepare(table, settings) for table in tables]
    notes = [note for each in prepared for note in _cautions(each, settings)]
    units = list(
        product(prepared, range(settings.splits), dict.fromkeys([*settings.methods, "random", ORACLE]))
    )
    totals: list[dict[str, Any]] = []
    curves: list[dict[str, Any]] = []
    for done, (each, split, method) in enumerate(units):
        training = training_for(
            each.table, each.rows, settings, split, _holding_at(progress, done, len(units))
        )
        try:
            rankings = _rankings(each, method, training, cache)
        except NothingToLearn as error:
            notes.append(f"{each.table.name}, split {split}: left out {TITLES[method]}. {error}")
            continue
        unit = {"table": each.table.name, "method": method, "split": split}
        totals += (unit | row for row in _within_budgets(each, rankings, training.seed))
        curves.append(unit | {"found": np.mean([_curve(each.counts[ranked]) for ranked in rankings], axis=0)})
    mean_curves = pd.DataFrame(curves).groupby(["table", "method"], sort=False)["found"].apply(_mean_curve)
    described = pd.DataFrame(map(_describe, prepared))
    return Study(settings, described, _rates(pd.DataFrame(totals)), mean_curves.reset_index(), tuple(notes))


def training_for(
    table: StudyTable,
    rows: Sequence[Alignment],
    settings: StudySettings,
    split: int,
    progress: Progress = no_progress,
) -> Training:
    """All that a method may learn from in one split."""
    parts = split_rows(len(rows), settings.seed + split)
    results, validation = ([rows[row] for row in part] for part in (parts.seed, parts.validation))
    return Training(results, validation, settings.normalizer, settings.seed + split, progress, table.prior)


def _holding_at(progress: Progress, done: int, total: int) -> Progress:
    """Reports the study's count now, and again whenever a method reports, so that it can be cancelled."""
    progress("Ranking", done, total)
    return lambda *_: progress("Ranking", done, total)


def _prepare(table: StudyTable, settings: StudySettings) -> _Prepared:
    pairs = zip(table.references, table.hypotheses, strict=True)
    rows = [align(*pair, settings.normalizer) for pair in pairs]
    if not pool(rows).wer:
        raise EarmarkError(f"{table.name} holds no word errors, so no method can find more than another.")
    seconds, estimated = speech_seconds(table.references, table.durations)
    counts = [(row.errors, row.words, row.character_errors, row.characters) for row in rows]
    candidates = len(split_rows(len(rows), 0).candidates)
    budgets = sorted({budget for budget in settings.budgets if budget < candidates}) or [candidates // 4]
    return _Prepared(table, rows, np.c_[np.ones(len(rows)), seconds, counts], bool(estimated.any()), budgets)


def _cautions(each: _Prepared, settings: StudySettings) -> Iterator[str]:
    if set(each.budgets) != set(settings.budgets):
        used = ", ".join(map(str, each.budgets))
        yield f"{each.table.name} is too small for every budget asked for. It was run with {used}."
    repeats = 1 - len({row.reference.tokens for row in each.rows}) / len(each.rows)
    if repeats > _REPEATS_WORTH_A_NOTE:
        yield (
            f"{repeats:.0%} of {each.table.name} repeats an earlier sentence, which flatters the methods "
            "that learn from the seed. For a fair test, make a table for each speaker."
        )


def _describe(each: _Prepared) -> dict[str, Any]:
    rates = pool(each.rows)
    size = {"table": each.table.name, "sentences": len(each.rows), "words": rates.words}
    minutes = each.counts[:, _SECONDS].sum() / 60
    return size | {"wer": rates.wer, "cer": rates.cer, "minutes": minutes, "estimated": each.estimated}


def _rankings(each: _Prepared, method: str, training: Training, cache: Path | None) -> list[np.ndarray]:
    """The candidates' row numbers, best first: once, or for random many times."""
    candidates = split_rows(len(each.rows), training.seed).candidates
    if method == "random":
        rng = np.random.default_rng([training.seed, 1])
        return [rng.permutation(candidates) for _ in range(_SHUFFLES)]
    if method == ORACLE:
        return [candidates[order(each.counts[candidates, _ERRORS] / each.counts[candidates, _SECONDS])]]
    return [candidates[order(score_candidates(each.table, method, training, cache))]]


def _within_budgets(each: _Prepared, rankings: list[np.ndarray], seed: int) -> Iterator[dict[str, float]]:
    """A selection is the longest start of a ranking that fits, and never empty."""
    drawn = np.random.default_rng([seed, 2]).permutation(np.sort(rankings[0]))
    limits = each.counts[drawn, _SECONDS].cumsum()[np.array(each.budgets) - 1]
    found = np.zeros((len(limits), len(_COUNTS)))
    for ranked in rankings:
        running = each.counts[ranked].cumsum(axis=0)
        found += running[np.maximum(np.searchsorted(running[:, _SECONDS], limits + 1e-6) - 1, 0)]
    for budget, counts in zip(each.budgets, found / len(rankings), strict=True):
        yield {"budget": budget, **dict(zip(_COUNTS, counts, strict=True))}


def _curve(counts: np.ndarray) -> np.ndarray:
    seconds, errors = (np.r_[0, counts[:, column].cumsum()] for column in (_SECONDS, _ERRORS))
    return np.interp(
        CURVE_SHARES, seconds / seconds[-1], errors / errors[-1] if errors[-1] else seconds / seconds[-1]
    )


def _mean_curve(curves: pd.Series) -> list[float]:
    return np.mean(curves.tolist(), axis=0).round(4).tolist()


def _rates(totals: pd.DataFrame) -> pd.DataFrame:
    results = totals[["table", "method", "budget", "split", "sentences"]].assign(
        minutes=totals["seconds"] / 60,
        wer=totals["errors"] / totals["words"],
        cer=totals["character_errors"] / totals["characters"],
        errors_per_minute=60 * totals["errors"] / totals["seconds"],
    )
    runs = ["table", "budget", "split"]
    at_random = results[runs].merge(results[results["method"] == "random"], on=runs, how="left")
    lifts = {lift: results[rate] / at_random[rate] - 1 for rate, lift in LIFTS.items()}
    return results.assign(**lifts).replace(np.inf, np.nan)
