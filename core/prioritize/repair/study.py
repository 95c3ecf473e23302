"""The full study: corpora × recognizers × splits × methods × budgets, each a fine-tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...corpora.sentences import Sentences
from ...corpora.sheet import first_few
from ...errors import EarmarkError
from ...models.recognizer import NamedRecognizer
from ...models.sources import short_name
from ...progress import Counting, Progress, no_progress
from ...storage.kept import kept_unit
from ...storage.workspace import workspace
from ...text.align import Alignment, align
from ...text.align import pool as pooled
from ...training.schedule import MOST_VALIDATION, Schedule
from ...units import IN_PROCESS, Failed, Pool, Unit, run_units, unless_hopeless
from ..prior import Prior
from ..study.design import (
    FEWEST_SENTENCES,
    Split,
    StudySettings,
    StudyTable,
    budget_seconds,
    how_many_fit,
    study_tables,
    usable_budgets,
)
from ..study.run import training_for
from ..study.scoring import TITLES, Scoring, check_methods, score_cache
from ..transcribing import transcribe
from .features import Features
from .splitting import leaks, require_texts, split_by_speaker
from .study_result import RepairStudy
from .tuning import Trial, can_teach, is_trainable, readings_of


@dataclass(frozen=True, eq=False)
class _Heard:
    """One corpus through one recognizer."""

    results: Sentences
    recognizer: NamedRecognizer
    table: StudyTable
    rows: list[Alignment]
    usable: np.ndarray
    normalizer: str

    @cached_property
    def features(self) -> Features:
        return Features(self.table.references, self.rows, self.normalizer)


@dataclass(frozen=True, eq=False)
class _Run:
    heard: _Heard
    split: int
    parts: Split
    method: str
    budget: int
    selection: np.ndarray


def run_repair_study(
    corpora: Sequence[Sentences],
    recognizers: Sequence[NamedRecognizer],
    settings: StudySettings,
    schedule: Schedule,
    *,
    prior: Prior | None = None,
    pool: Pool = IN_PROCESS,
    progress: Progress = no_progress,
) -> RepairStudy:
    """Random always runs. Transcripts, scores and each tuning's outcome are kept, so a study resumes."""
    check_study(corpora, [each.source for each in recognizers], settings)
    notes: list[str] = []
    runs: list[_Run] = []
    for corpus, recognizer in product(corpora, recognizers):
        results = transcribe(corpus, recognizer, pool=pool, progress=progress)
        usable, faults = can_teach(results, recognizer)
        notes += [*results.notes, *faults]
        name = f"{corpus.name}, {short_name(recognizer.source)}"
        table = replace(study_tables([results])[0], name=name, prior=prior)
        rows = [align(*pair, settings.normalizer) for pair in results.pairs]
        heard = _Heard(results, recognizer, table, rows, usable, settings.normalizer)
        runs += _selections(heard, settings, notes, pool, progress)
    counter, found = Counting(progress, "Fine-tuning on each selection", len(runs)), []
    outcomes = unless_hopeless(run_units(_units(runs, settings, schedule), pool, counter.hold))
    for run, outcome in zip(counter.through(runs), outcomes, strict=True):
        if isinstance(outcome, Failed):
            notes.append(
                f"{_left_out(run.heard, run.split, run.method)} at budget {run.budget}. {outcome.error}"
            )
        else:
            found.append(_row(run, outcome))
    return RepairStudy(settings, schedule, pd.DataFrame(found), tuple(dict.fromkeys(notes)))


def check_study(corpora: Sequence[Sentences], models: Sequence[str], settings: StudySettings) -> None:
    check_methods(settings.methods)
    for corpus in corpora:
        require_texts(corpus)
        if len(corpus) < FEWEST_SENTENCES:
            raise EarmarkError(
                f"A study needs at least {FEWEST_SENTENCES} recordings, and {corpus.name} has {len(corpus)}."
            )
    for names in ([each.name for each in corpora], list(map(short_name, dict.fromkeys(models)))):
        if len(set(names)) < len(names):
            raise EarmarkError(
                f"Two of {first_few(names)} have one name, so their results would mix. Rename one."
            )
    for each in models:
        if not is_trainable(each):
            raise EarmarkError(
                f"{short_name(each)} cannot be fine-tuned here: name a wav2vec2, HuBERT or WavLM "
                "recognizer. For any other, `earmark finetune` writes the selection as a NeMo manifest."
            )


def methods_of(settings: StudySettings) -> list[str]:
    return list(dict.fromkeys(["random", *settings.methods]))


def outcome_cache() -> Path:
    return workspace() / "repair-outcomes"


def _selections(
    heard: _Heard, settings: StudySettings, notes: list[str], pool: Pool, progress: Progress
) -> Iterator[_Run]:
    splits = [split_by_speaker(heard.results.rows, settings.seed + split) for split in range(settings.splits)]
    candidates = [parts.candidates[heard.usable[parts.candidates]] for parts in splits]
    budgets = usable_budgets(settings.budgets, min(map(len, candidates)))
    if set(budgets) != set(settings.budgets):
        notes.append(f"{heard.results.name} is too small for every budget. It was run with {budgets}.")
    tasks = [
        (split, Scoring(heard.table, method, training, candidates[split]))
        for split, parts in enumerate(splits)
        for training in [training_for(heard.table, heard.rows, settings, split, parts=parts)]
        for method in methods_of(settings)
    ]
    counter, seconds = Counting(progress, "Ranking", len(tasks)), heard.results.rows["duration"].to_numpy()
    scored = run_units((scoring.unit(score_cache()) for _, scoring in tasks), pool, counter.hold)
    for (split, scoring), scores in zip(counter.through(tasks), scored, strict=True):
        if isinstance(scores, Failed):
            notes.append(f"{_left_out(heard, split, scoring.method)}. {scores.error}")
            continue
        ranked = scoring.ranking(scores)
        counts = how_many_fit(
            seconds[ranked], budget_seconds(seconds, ranked, budgets, scoring.training.seed)
        )
        for budget, count in zip(budgets, counts, strict=True):
            yield _Run(heard, split, splits[split], scoring.method, budget, ranked[:count])
        parts = (ranked[: counts[-1]], splits[split].test)
        notes += leaks(*(heard.results.where(np.isin(np.arange(len(seconds)), part)) for part in parts))


def _units(
    runs: Sequence[_Run], settings: StudySettings, schedule: Schedule
) -> Iterator[Unit[dict[str, Any]]]:
    readings = lru_cache(3)(lambda heard, rows: readings_of(heard.results.rows.iloc[list(rows)]))
    for run in runs:
        parts = (np.sort(run.selection), run.parts.validation[:MOST_VALIDATION], run.parts.test)
        train, validation, test = (readings(run.heard, tuple(part)) for part in parts)
        trial = Trial(
            run.heard.recognizer,
            train,
            validation,
            test,
            schedule,
            settings.normalizer,
            settings.seed + run.split,
        )
        yield kept_unit(trial, outcome_cache() / f"{trial.key}.json", ("repair-outcome", 1))


def _row(run: _Run, outcome: dict[str, Any]) -> dict[str, Any]:
    heard, test = run.heard, run.parts.test
    pairs = zip(test, outcome["heard"], strict=True)
    before = pooled(heard.rows[row] for row in test)
    after = pooled(align(heard.table.references[row], text, heard.normalizer) for row, text in pairs)
    return {
        "corpus": heard.results.name,
        "recognizer": short_name(heard.recognizer.source),
        "budget": run.budget,
        "split": run.split,
        "method": run.method,
        "sentences": len(run.selection),
        "minutes": heard.results.rows["duration"].iloc[run.selection].sum() / 60,
        **heard.features.of(run.selection),
        "epoch": int(np.argmin(outcome["wers"])),
        "words": before.words,
        "wer_before": before.wer,
        "wer": after.wer,
        "cer_before": before.cer,
        "cer": after.cer,
        "gain": 1 - after.errors / before.errors if before.errors else np.nan,
    }


def _left_out(heard: _Heard, split: int, method: str) -> str:
    return f"{heard.table.name}, split {split}: left out {TITLES[method]}"
