"""Running a plan, and what that will cost.

Queries and each clip's figures are saved as they come, so a stopped run goes on.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ..ask.asker import answers_folder
from ..audio.labels import listing
from ..corpora.local import Corpora
from ..errors import EarmarkError
from ..explain.demos import DEMOS
from ..explain.request import Estimate, ExplainRequest
from ..explain.settings import AUTO
from ..models.spec import ModelSpec
from ..models.target import TargetChoice
from ..requests import Context
from ..storage.documents import ResultKind
from ..units import Failed, run_units, unless_hopeless
from .mixing import render
from .plan import OWN, Plan
from .result import BENCHMARKS, Run, ScoredClip, Skipped, why_skipped
from .tasks import TASKS, clip_names

if TYPE_CHECKING:
    from .selection import Chosen

_SAVES = 25  # in a long run: each one writes every clip so far
_UNUSED_SEED = 2**31 - 1  # so that no query of the clip that is timed counts as already made


@dataclass(frozen=True)
class BenchmarkRequest:
    """Runs a benchmark. The run is stored as it grows, and each preview says how many clips it has."""

    plan: Plan

    job: ClassVar[str] = "benchmark"
    result_kind: ClassVar[ResultKind[Run]] = BENCHMARKS

    def run(self, context: Context) -> Run:
        from .scoring import LabelledClip, clip_unit
        from .selection import build, dataset_deviation, select, tested_accuracy

        plan, corpora, progress = self.plan, Corpora(self.plan.data), context.progress
        progress("Preparing the task", 0, 1)
        material = build(plan, corpora, progress)
        model, about = material.model, material.about
        TargetChoice(threshold=plan.threshold).check(model.spec)
        chosen, skipped = select(material, plan, corpora, progress)
        if not chosen:
            raise EarmarkError(" ".join(["No clip can be scored.", *why_skipped(skipped), *material.notes]))
        notes = [*model.spec.warnings, *material.notes, *_shortfalls(plan, chosen, skipped)]
        noise_std = dataset_deviation(material, corpora) if "noise" in plan.fills else None
        clips, planned, accuracy = list[ScoredClip](), len(chosen), tested_accuracy(model)

        def report(stage: str, done: int, total: int) -> None:
            if per_clip := plan.random_masks:
                progress("Querying the model", len(clips) * per_clip + done, planned * per_clip)
            else:
                progress("Explaining clips", len(clips), planned)

        cache = answers_folder(context.owner)
        labelled = (
            LabelledClip(render(each.case.parts, corpora, each.case.name), model, each.target, each.truth)
            for each in chosen
        )
        units = (clip_unit(each, plan, noise_std, cache, context.pool.is_local) for each in labelled)
        for each, scored in zip(chosen, unless_hopeless(run_units(units, context.pool, report)), strict=True):
            if isinstance(scored, Failed):
                planned -= 1
                skipped.append(Skipped(each.case.name, "it could not be explained", str(scored.error)))
            else:
                clips.append(replace(scored, parts=each.case.parts))
            if clips and (each is chosen[-1] or len(clips) % (len(chosen) // _SAVES + 1) == 0):
                run = Run(replace(plan, model=plan.spec), about, planned, clips, skipped, notes, *accuracy)
                if model.spec.key or plan.model is not model:  # a function in memory cannot be named again
                    BENCHMARKS.store(run, context.owner)
                context.preview({"clips": len(clips)})
        return run


def _shortfalls(plan: Plan, chosen: Sequence["Chosen"], skipped: Sequence[Skipped]) -> list[str]:
    notes = list(dict.fromkeys(note for each in chosen for note in each.notes))
    if late := [each.case.name for each in chosen if each.late]:
        notes.append(
            f"Labels reach beyond the end of the audio explained in {listing(late)}. The parts within it "
            "count. Check that the times are in seconds and belong to these clips."
        )
    if plan.most_clips and len(chosen) < plan.most_clips and skipped:
        notes.append(f"Only {len(chosen)} of the {len(chosen) + len(skipped):,} clips tried could be scored.")
    return notes


@dataclass(frozen=True)
class BenchmarkCost:
    """What a run of at most `clips` will cost. `queries` and `seconds` are None if none could be timed.

    A run that `may_train` a probe first takes longer.
    """

    clips: int
    random_masks: int
    may_train: bool
    queries: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class EstimateBenchmark:
    """Estimates a run's cost by timing one clip: the user's first, or the task's demo."""

    plan: Plan

    @property
    def model(self) -> ModelSpec | None:
        return self.plan.spec

    def run(self, context: Context) -> BenchmarkCost:
        plan = self.plan
        demo = next((each for each in DEMOS if each.name == TASKS[plan.task].demo), None)
        own = list(clip_names(plan)) if plan.task == OWN else []
        count = min(plan.most_clips or len(own), len(own)) if own else plan.most_clips or 0
        real_drums = plan.task == "drums" and (plan.one_shots or Corpora(plan.data).files("drums"))
        may_train = not plan.model and bool(plan.backbone or plan.word != Plan.word or real_drums)
        cost = BenchmarkCost(count, count * plan.random_masks, may_train)
        sample, model = next(iter(own), demo and demo.audio), plan.model or (demo and ModelSpec(demo.model))
        if sample and model and not may_train:
            with suppress(EarmarkError):  # the run reports it, or skips that clip
                queries, seconds = _one_clip(plan, ExplainRequest(Path(sample), model), context)
                return replace(cost, queries=count * queries, seconds=count * seconds)
        return cost


def _one_clip(plan: Plan, sample: ExplainRequest, context: Context) -> tuple[int, float]:
    """Estimate a clip's queries and seconds. The paper's methods share queries, so the slowest counts."""
    fitted = max(
        plan.paper_methods, key=lambda each: plan.settings(each, AUTO).explainer.fit_seconds, default=None
    )
    times = {each: 1 for each in plan.methods if each not in plan.paper_methods}
    queries, seconds = 0, 0.0
    for method, count in (times | ({fitted: len(plan.fills)} if fitted else {})).items():
        settings = replace(plan.settings(method, AUTO), seed=_UNUSED_SEED)
        cost = Estimate(replace(sample, settings=settings)).run(context)
        queries, seconds = queries + count * cost.passes, seconds + count * cost.seconds
    return queries, seconds
