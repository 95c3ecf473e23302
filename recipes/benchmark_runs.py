"""Rebuild the Benchmark page's recorded runs: `python -m recipes.benchmark_runs CORPORA [NAME]...`.

CORPORA holds drums/, librispeech/ (with little.tsv), esc50/, music/, ami/ and birds/. `--models` is a folder
with silero_vad.onnx, and BirdNET's .tflite file beside its labels. With 20 clips each, the runs on our own
models take two hours on one core with bfloat16, and six without. Those on other people's take ten minutes.
They resume if stopped, or if `--clips` is raised, from the query tables that they leave in the workspace.

After a change to `auto` or to events, `--keep-curves` keeps the paper's curves and redoes the rest, which
takes a few minutes a run.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from core.ask.asker import Asker
from core.benchmark.mixing import render
from core.benchmark.plan import Plan
from core.benchmark.request import BenchmarkRequest
from core.benchmark.result import BENCHMARKS, RECORDED, Run, ScoredClip
from core.benchmark.scoring import LabelledClip, Scorer, adaptive_result
from core.benchmark.selection import build, select
from core.benchmark.tasks import RECORDED_RUNS
from core.cli.output import progress_bar
from core.corpora.local import Corpora
from core.explain.explanation import Explanation
from core.explain.settings import AUTO
from core.explain.task import Task
from core.models.sources import short_name
from core.models.spec import ModelSpec
from core.models.target import TargetChoice
from core.progress import no_progress
from core.requests import Context

EVENTS = ("speech", "music", "dog")
BIRDNET = "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite"


def plans(corpora: Path, models: Path, clips: int) -> dict[str, Plan]:
    data, times = (str(corpora),), (str(corpora / "librispeech" / "little.tsv"),)
    # Another seed, for mixtures that nobody has looked at.
    real = Plan("birds", ("auto", "rf"), ("zeros",), 1000, clips, seed=1, data=data, refits=False)
    yamnet = ModelSpec("yamnet")
    silero, birdnet = (ModelSpec(str(models / name)) for name in ("silero_vad.onnx", BIRDNET))
    return {
        **{task: Plan(task, clips=clips, data=data) for task in EVENTS},
        "drums": Plan("drums", clips=clips, longest=5.0, data=data),
        "keyword": Plan("keyword", clips=clips, longest=6.0, data=data, truth=times),
        "meetings": Plan("meetings", clips=clips, queries=300, data=data),
        "drums-synthetic": Plan("drums", clips=clips),
        **{f"yamnet-{task}": replace(real, task=task, model=yamnet) for task in EVENTS},
        "silero-meetings": replace(
            real, task="meetings", model=replace(silero, pooling="mean"), threshold=0.1
        ),
        # The one long recording has boxes on only three of its many calls.
        "birdnet-birds": replace(
            real, model=birdnet, threshold=0.1, target="Long-billed Hermit", longest=10.0
        ),
    }


def with_curves_kept(run: Run, plan: Plan) -> Run:
    corpora = Corpora(plan.data)
    material = build(plan, corpora, no_progress)
    noise_std = next(
        (each.settings.noise_std for each in run.clips[0].explanations if each.settings.noise_std), None
    )
    chosen = {each.case.name: each for each in select(material, plan, corpora, no_progress)[0]}

    def redone(stored: ScoredClip) -> ScoredClip:
        case = chosen[stored.name]
        labelled = LabelledClip(
            render(stored.parts, corpora, stored.name), material.model, case.target, case.truth
        )
        choice = TargetChoice(case.target.index, threshold=plan.threshold)
        auto = adaptive_result(labelled, plan.settings(AUTO, AUTO), choice)
        kept = [each for each in stored.explanations if each.settings.method != AUTO]
        chance = np.random.default_rng([plan.seed, int(labelled.clip.digest, 16)]).random(
            len(stored.loudness)
        )
        scores = []
        for fill in plan.fills:
            settings = plan.settings("rf", fill, noise_std)
            scorer = Scorer(labelled, Task(labelled.clip, Asker(material.model), settings))
            curves = {each.settings.method: each.importance for each in kept if each.settings.fill == fill}
            curves |= {"loudness": np.array(stored.loudness), "random": chance}
            scores += [
                scorer.with_events(each, scorer.findings(curves[each.method]).events)
                for each in stored.scores
                if each.fill == fill and each.method != AUTO
            ]
            scores.append(scorer.scores(AUTO, auto.importance, auto.events))
        return replace(stored, truth=case.truth, scores=scores, explanations=[*kept, auto])

    return replace(run, clips=list(map(redone, run.clips)))


def for_shipping(run: Run, plan: Plan) -> Run:
    """The run without this machine's paths, and with fewer digits."""

    def short(values: np.ndarray) -> np.ndarray:
        return np.array([float(f"{value:.6g}") for value in values])

    def curve(each: Explanation) -> Explanation:
        model = replace(each.model, source=short_name(each.model.source))
        importance, signed, logits = map(short, (each.importance, each.signed, each.logits))
        return replace(each, model=model, importance=importance, signed=signed, logits=logits)

    def clip(each: ScoredClip) -> ScoredClip:
        loudness = short(np.array(each.loudness)).tolist()
        return replace(each, loudness=loudness, explanations=list(map(curve, each.explanations)))

    shipped = replace(run, plan=plan, clips=list(map(clip, run.clips)))
    return figures_only(shipped) if plan.task == "birds" else shipped


def figures_only(run: Run) -> Run:
    """The run without the birds' boxes (no licence is stated) or BirdNET's other classes (CC BY-NC-SA)."""

    def curve(each: Explanation) -> Explanation:
        model = replace(each.model, labels=(each.target,))
        return replace(each, model=model, target_index=0, logits=each.logits[[each.target_index]])

    clips = [replace(each, truth=(), explanations=list(map(curve, each.explanations))) for each in run.clips]
    return replace(run, clips=clips)


def main(
    corpora: Path,
    names: Annotated[list[str] | None, typer.Argument()] = None,
    models: Path = Path(),
    clips: int = 20,
    keep_curves: bool = False,
) -> None:
    here, anywhere = plans(corpora.resolve(), models.resolve(), clips), plans(Path("CORPORA"), Path(), clips)
    for name in names or RECORDED_RUNS:
        if keep_curves:
            run = with_curves_kept(BENCHMARKS.load(RECORDED / f"{name}.json"), here[name])
        else:
            with progress_bar() as progress:
                run = BenchmarkRequest(here[name]).run(Context(progress=progress))
        BENCHMARKS.save(for_shipping(run, anywhere[name]), RECORDED / f"{name}.json")


if __name__ == "__main__":
    typer.run(main)
