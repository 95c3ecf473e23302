"""Runs a study: every method on every split of every table, then what each budget would have found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...corpora.sentences import Sentences
from ...errors import EarmarkError
from ...progress import Counting, Progress, no_progress
from ...recognition.sources import Source, store_if_possible
from ...requests import Context
from ...storage.documents import ResultKind
from ...tables.sheet import first_few
from ...text.align import Alignment, align
from ...text.align import pool as pooled
from ...text.language import require_language
from ...text.normalize import language_of
from ...units import IN_PROCESS, Failed, Pool, run_units
from ..methods import language_cautions
from ..plan import CHOSEN_PURPOSES, order, speech_seconds
from ..project import Script, with_purposes
from ..ranker import Training
from .design import (
    ORACLE,
    TITLES,
    Scoring,
    Split,
    StudySettings,
    StudyTable,
    budget_seconds,
    how_many_fit,
    readable_methods,
    score_cache,
    split_rows,
    study_table,
    tables_by_group,
    usable_budgets,
)
from .result import CURVE_SHARES, LIFTS, STUDIES, Study

_SHUFFLES = 100  # random's figures divide all others, so one unlucky shuffle must not set them
_REFERENCES = ("random", ORACLE)
_REPEATS_WORTH_A_NOTE = 0.05
_COUNTS = ("sentences", "seconds", "errors", "words", "character_errors", "characters")
_SECONDS, _ERRORS = _COUNTS.index("seconds"), _COUNTS.index("errors")


@dataclass(frozen=True)
class StudyRequest:
    """Runs a study on tables of results. Each value of the column `by` is studied as a table of its own."""

    job: ClassVar[str] = "study"
    result_kind: ClassVar[ResultKind[Study]] = STUDIES
    results: tuple[Source, ...]
    settings: StudySettings = field(default_factory=StudySettings)
    by: str | None = None
    scripts: tuple[Script, ...] = ()  # which tell why each sentence was recorded, where the tables do not

    def tables(self, results: Sequence[Sentences]) -> tuple[list[StudyTable], list[str]]:
        """Make the study's tables from what `read` gives, with a note on any group that is left out."""
        parts, left_out = tables_by_group(results, self.by)
        for part in parts:
            require_language(part.name, part.values("text"), self.settings.normalizer)
        return list(map(study_table, parts)), left_out

    def read(self) -> list[Sentences]:
        return [each.read_results() for each in self.results]

    def preselection(self, results: Sequence[Sentences]) -> Iterator[str]:
        for table in results:
            purposes = with_purposes(table, None, self.scripts).values("purpose")
            if chosen := sum(purpose in CHOSEN_PURPOSES for purpose in purposes):
                yield (
                    f"{chosen:,} of the {len(table):,} rows of {table.name} were preselected, by a ranking "
                    "or a pin. They are no fair sample of your sentences, so a study of them may not hold "
                    "for the rest."
                )

    def run(self, context: Context) -> Study:
        tables, left_out = self.tables(results := self.read())
        notes = [*(note for each in results for note in each.notes), *self.preselection(results), *left_out]
        study = run_study(
            tables, self.settings, cache=score_cache(), pool=context.pool, progress=context.progress
        )
        study = replace(study, notes=(*notes, *study.notes))
        return replace(study, notes=study.notes + store_if_possible(STUDIES, study, context))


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
    pool: Pool = IN_PROCESS,
    progress: Progress = no_progress,
) -> Study:
    """Run the methods, with random and the oracle. `cache` keeps trained scores, so a study can resume."""
    settings, notes = readable_methods(settings)
    progress("Aligning the results", 0, 1)
    prepared = [_prepare(table, settings) for table in tables]
    flawless = [each.table.name for each in prepared if not pooled(each.rows).wer]
    if len(flawless) == len(prepared):
        raise EarmarkError(
            f"{first_few(flawless)} holds no word errors, so no method can find more than another."
        )
    prepared = [each for each in prepared if each.table.name not in flawless]
    notes += [f"Left out, for holding no word errors: {first_few(flawless)}."] if flawless else []
    notes += dict.fromkeys(note for each in prepared for note in _cautions(each, settings))
    methods = dict.fromkeys([*settings.methods, *_REFERENCES])
    runs = [
        (
            each,
            split,
            Scoring(each.table, method, training, split_rows(len(each.rows), training.seed).candidates),
        )
        for each, split in product(prepared, range(settings.splits))
        for training in [training_for(each.table, each.rows, settings, split)]
        for method in methods
    ]
    counter = Counting(progress, "Ranking", len(runs))
    units = (scoring.unit(cache) for *_, scoring in runs if scoring.method not in _REFERENCES)
    results = run_units(units, pool, counter.hold)
    totals: list[dict[str, Any]] = []
    curves: list[dict[str, Any]] = []
    for each, split, scoring in counter.through(runs):
        scores = None if scoring.method in _REFERENCES else next(results)
        if isinstance(scores, Failed):
            notes.append(
                f"{each.table.name}, split {split}: left out {TITLES[scoring.method]}. {scores.error}"
            )
            continue
        rankings = _reference_rankings(each, scoring) if scores is None else [scoring.ranking(scores)]
        run = {"table": each.table.name, "method": scoring.method, "split": split}
        totals += (run | row for row in _within_budgets(each, rankings, scoring.training.seed))
        curves.append(run | {"found": np.mean([_curve(each.counts[ranked]) for ranked in rankings], axis=0)})
    mean_curves = pd.DataFrame(curves).groupby(["table", "method"], sort=False)["found"].apply(_mean_curve)
    described = pd.DataFrame(map(_describe, prepared))
    return Study(settings, described, _rates(pd.DataFrame(totals)), mean_curves.reset_index(), tuple(notes))


def training_for(
    table: StudyTable,
    rows: Sequence[Alignment],
    settings: StudySettings,
    split: int,
    progress: Progress = no_progress,
    parts: Split | None = None,
) -> Training:
    """All that a method may learn from in one split, which is the paper's unless `parts` are given."""
    parts = parts or split_rows(len(rows), settings.seed + split)
    results, validation = ([rows[row] for row in part] for part in (parts.seed, parts.validation))
    return Training(results, validation, settings.normalizer, settings.seed + split, progress, table.prior)


def _prepare(table: StudyTable, settings: StudySettings) -> _Prepared:
    pairs = zip(table.references, table.hypotheses, strict=True)
    rows = [align(*pair, settings.normalizer) for pair in pairs]
    seconds, estimated = speech_seconds(table.references, table.durations, language_of(settings.normalizer))
    counts = [(row.errors, row.words, row.character_errors, row.characters) for row in rows]
    budgets = usable_budgets(settings.budgets, len(split_rows(len(rows), 0).candidates))
    return _Prepared(table, rows, np.c_[np.ones(len(rows)), seconds, counts], bool(estimated.any()), budgets)


def _cautions(each: _Prepared, settings: StudySettings) -> Iterator[str]:
    if set(each.budgets) != set(settings.budgets):
        used = ", ".join(map(str, each.budgets))
        yield f"{each.table.name} is too small for some of the budgets. It was run with {used}."
    yield from language_cautions(settings.normalizer)
    repeats = 1 - len({row.reference.tokens for row in each.rows}) / len(each.rows)
    if repeats > _REPEATS_WORTH_A_NOTE:
        yield (
            f"{repeats:.0%} of {each.table.name} repeats an earlier sentence, which flatters the methods "
            "that learn from the seed. For a fair test, make a table for each speaker."
        )


def _describe(each: _Prepared) -> dict[str, Any]:
    rates = pooled(each.rows)
    size = {"table": each.table.name, "sentences": len(each.rows), "words": rates.words}
    minutes = each.counts[:, _SECONDS].sum() / 60
    return size | {"wer": rates.wer, "cer": rates.cer, "minutes": minutes, "estimated": each.estimated}


def _reference_rankings(each: _Prepared, scoring: Scoring) -> list[np.ndarray]:
    """The candidates' row numbers, best first: the oracle's once, or random's many times."""
    candidates = scoring.candidates
    if scoring.method == ORACLE:
        return [candidates[order(each.counts[candidates, _ERRORS] / each.counts[candidates, _SECONDS])]]
    rng = np.random.default_rng([scoring.training.seed, 1])
    return [rng.permutation(candidates) for _ in range(_SHUFFLES)]


def _within_budgets(each: _Prepared, rankings: list[np.ndarray], seed: int) -> Iterator[dict[str, float]]:
    seconds = each.counts[:, _SECONDS]
    limits = budget_seconds(seconds, rankings[0], each.budgets, seed)
    found = np.zeros((len(limits), len(_COUNTS)))
    for ranked in rankings:
        found += each.counts[ranked].cumsum(axis=0)[how_many_fit(seconds[ranked], limits) - 1]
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
