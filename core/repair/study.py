"""The full study: corpora × recognizers × splits × methods × budgets, each a fine-tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.recognizer import NamedRecognizer, cached_recognizer
from ..models.sources import short_name
from ..models.spoken_language import normalizer_of
from ..prioritize.prior import Prior
from ..prioritize.study.design import (
    FEWEST_SENTENCES,
    TITLES,
    Scoring,
    Split,
    StudySettings,
    StudyTable,
    budget_seconds,
    check_methods,
    how_many_fit,
    readable_methods,
    score_cache,
    study_table,
    tables_by_group,
    usable_budgets,
)
from ..prioritize.study.run import training_for
from ..progress import Counting, Progress, no_progress
from ..recognition.sources import Source
from ..recognition.transcribing import transcribe
from ..requests import Context
from ..storage.documents import Cache, ResultKind
from ..storage.files import digest_of
from ..storage.workspace import workspace
from ..tables.sheet import first_few
from ..text.align import Alignment, align
from ..text.align import pool as pooled
from ..text.normalize import RULES_VERSION, named_language
from ..training.schedule import MOST_VALIDATION, Schedule
from ..units import IN_PROCESS, Failed, Pool, Unit, run_units, unless_hopeless
from .cost import USUAL_PACE, measured_pace, study_cost
from .result import Outcome
from .splitting import leaks, require_texts, split_by_speaker
from .study_result import REPAIR_STUDIES, Features, RepairStudy

_OUTCOMES: Cache[Outcome] = Cache("repair-outcome", Outcome)


@dataclass(frozen=True)
class RepairStudyRequest:
    """Runs a repair study. `texts` has the recordings' ids, and each value of the column `by` is a corpus."""

    job: ClassVar[str] = "repair"
    result_kind: ClassVar[ResultKind[RepairStudy]] = REPAIR_STUDIES
    recordings: tuple[Source, ...]
    models: tuple[str, ...]
    settings: StudySettings = field(default_factory=StudySettings)
    schedule: Schedule = field(default_factory=Schedule)
    texts: Source | None = None
    by: str | None = None

    def corpora(self) -> tuple[list[Sentences], list[str]]:
        """Read the corpora, with notes on what was left out."""
        texts = self.texts.read_texts() if self.texts else None
        corpora, notes = tables_by_group([each.read_recordings(texts) for each in self.recordings], self.by)
        _check_corpora(corpora, self.settings)
        return corpora, notes

    def cost(self, corpora: Sequence[Sentences], *, measured: bool) -> tuple[int, float]:
        """The fine-tunings and their seconds: at the usual pace, or `measured` by loading the recognizers."""
        if measured:
            paces = [
                (len(each), measured_pace(model, each))
                for each, model in product(corpora, self._recognizers())
            ]
        else:
            paces = [(len(each), USUAL_PACE) for each in corpora] * len(set(self.models))
        return study_cost(paces, readable_methods(self.settings)[0], self.schedule)

    def run(self, context: Context) -> RepairStudy:
        corpora, notes = self.corpora()
        context.progress("Loading the recognizer", 0, 1)
        recognizers, normalizer = self._recognizers(), self.settings.normalizer
        for recognizer, corpus in product(recognizers, corpora):
            normalizer = normalizer_of(recognizer, normalizer, corpus.name, corpus.values("text"))
        study = run_repair_study(
            corpora,
            recognizers,
            replace(self.settings, normalizer=normalizer),
            self.schedule,
            pool=context.pool,
            progress=context.progress,
        )
        study = replace(study, notes=(*notes, *study.notes))
        REPAIR_STUDIES.store(study, context.owner)
        return study

    def _recognizers(self) -> list[NamedRecognizer]:
        _check_models(self.models)
        language = named_language(self.settings.normalizer)
        return [cached_recognizer(model, language=language) for model in dict.fromkeys(self.models)]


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
    """Run the methods and random. Transcripts, scores and outcomes are saved, so a study can resume."""
    from .tuning import trainable_rows

    settings, notes = readable_methods(settings)
    runs: list[_Run] = []
    for corpus, recognizer in product(corpora, recognizers):
        results = transcribe(corpus, recognizer, pool=pool, progress=progress)
        usable, faults = trainable_rows(results, recognizer)
        notes += [*results.notes, *faults]
        name = f"{corpus.name}, {short_name(recognizer.source)}"
        table = replace(study_table(results), name=name, prior=prior)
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


def _check_corpora(corpora: Sequence[Sentences], settings: StudySettings) -> None:
    check_methods(settings.methods)
    for corpus in corpora:
        require_texts(corpus)
        if len(corpus) < FEWEST_SENTENCES:
            raise EarmarkError(
                f"A study needs at least {FEWEST_SENTENCES} recordings, and {corpus.name} has {len(corpus)}."
            )


def _check_models(models: Sequence[str]) -> None:
    from .tuning import require_trainable

    if len(set(names := list(map(short_name, dict.fromkeys(models))))) < len(names):
        raise EarmarkError(
            f"Two of {first_few(names)} have one name, so their results would mix. Rename one."
        )
    for each in models:
        require_trainable(each)


def _selections(
    heard: _Heard, settings: StudySettings, notes: list[str], pool: Pool, progress: Progress
) -> Iterator[_Run]:
    splits = [split_by_speaker(heard.results, settings.seed + split) for split in range(settings.splits)]
    candidates = [parts.candidates[heard.usable[parts.candidates]] for parts in splits]
    budgets = usable_budgets(settings.budgets, min(map(len, candidates)))
    if set(budgets) != set(settings.budgets):
        notes.append(f"{heard.results.name} is too small for some of the budgets. It was run with {budgets}.")
    tasks = [
        (split, Scoring(heard.table, method, training, candidates[split]))
        for split, parts in enumerate(splits)
        for training in [training_for(heard.table, heard.rows, settings, split, parts=parts)]
        for method in dict.fromkeys(["random", *settings.methods])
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


def _units(runs: Sequence[_Run], settings: StudySettings, schedule: Schedule) -> Iterator[Unit[Outcome]]:
    from .tuning import Trial, readings_of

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
        # The transcripts were just checked against the recognizer, which may change without its files.
        key = digest_of([trial.key, run.heard.results.values("hypothesis"), RULES_VERSION])
        yield _OUTCOMES.unit(trial, workspace() / "repair-outcomes" / f"{key}.json")


def _row(run: _Run, outcome: Outcome) -> dict[str, Any]:
    heard, test = run.heard, run.parts.test
    pairs = zip(test, outcome.heard, strict=True)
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
        "epoch": int(np.argmin(outcome.wers)),
        "words": before.words,
        "wer_before": before.wer,
        "wer": after.wer,
        "cer_before": before.cer,
        "cer": after.cer,
        "gain": 1 - after.errors / before.errors if before.errors else np.nan,
    }


def _left_out(heard: _Heard, split: int, method: str) -> str:
    return f"{heard.table.name}, split {split}: left out {TITLES[method]}"
