"""`earmark benchmark`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..explain.settings import FILLS, METHODS, Settings
from ..requests import Context
from ..units import Pool
from .model_options import OptionalModelOption, with_model_options
from .output import JsonFlag, SchedulerOption, SeedOption, pool_at, print_json, progress_bar, warn
from .tables import LabelColumnsOption

if TYPE_CHECKING:
    from ..benchmark.plan import Plan
    from ..benchmark.result import Run

_OF_TASK = "Building the task"
_TASK_HELP = (
    "drums, keyword, speech, music, dog, overlap, meetings, birds, audioset-speech, audioset-music, "
    "audioset-dog, all (every one whose audio is here), or a folder of your own clips."
)


@with_model_options
def benchmark(
    task: Annotated[list[str], typer.Argument(metavar="TASK|FOLDER", help=_TASK_HELP)],
    truth: Annotated[
        list[Path] | None, typer.Option(exists=True, help="A label file, or a folder of them.")
    ] = None,
    truth_label: Annotated[list[str] | None, typer.Option(help="Count only regions with this label.")] = None,
    column: LabelColumnsOption = None,
    model: OptionalModelOption = None,
    target: Annotated[str | None, typer.Option(help="The model's class that the regions mark.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="What a detector must reach for a clip to count. Default: 0.5.")
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="auto, rf, lr or shap. Default: all.")] = None,
    fill: Annotated[list[str] | None, typer.Option(help="zeros or noise. Default: both.")] = None,
    queries: Annotated[
        int, typer.Option(help="For each clip and fill. auto stops sooner.")
    ] = Settings.queries,
    clips: Annotated[
        int | None, typer.Option(help="How many to score. Default: 50, or all of a folder.")
    ] = None,
    longest: Annotated[float | None, typer.Option(help="Skip clips of more seconds than this.")] = None,
    segment_seconds: float = Settings.segment_seconds,
    refits: Annotated[
        bool, typer.Option(help="Also fit each curve to fewer queries, and to each kind of mask.")
    ] = True,
    data: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="A folder of corpora.", rich_help_panel=_OF_TASK),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(help="The probe's: whisper-tiny or wav2vec2.", rich_help_panel=_OF_TASK)
    ] = None,
    word: Annotated[str, typer.Option(help="The keyword.", rich_help_panel=_OF_TASK)] = "little",
    one_shots: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder of drum hits.", rich_help_panel=_OF_TASK),
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Score explainers against annotated regions. A stopped run goes on when you repeat the command."""
    from ..benchmark.plan import option_for
    from ..benchmark.tasks import ALL, plans_for, unused_options

    plans = plans_for(
        task,
        methods=tuple(method or METHODS),
        fills=tuple(fill or FILLS),
        queries=queries,
        clips=clips,
        longest=longest,
        segment_seconds=segment_seconds,
        seed=seed,
        model=model,
        backbone=backbone,
        target=target,
        word=word,
        one_shots=one_shots,
        data=data,
        truth=truth,
        truth_labels=tuple(truth_label or ()),
        columns=tuple(column or ()),
        threshold=threshold,
        refits=refits,
    )
    with pool_at(scheduler) as pool:
        runs, warnings = _run_each(plans, pool, skip_missing=ALL in map(str.lower, task))
    warnings += [f"{option_for(name)} has no effect on this run." for name in unused_options(plans)]
    warn(*warnings)
    if as_json:
        print_json(_as_json(runs) | {"warnings": warnings})
    else:
        print("\n\n".join(map(_as_text, runs)))
        print("For the intervals and every clip, add --json, or open the dashboard's Benchmark page.")


def _run_each(plans: list["Plan"], pool: Pool, *, skip_missing: bool) -> tuple[list["Run"], list[str]]:
    from ..benchmark.request import BenchmarkRequest
    from ..benchmark.result import why_skipped
    from ..benchmark.tasks import MissingAudio

    runs, warnings = [], []
    for plan in plans:
        try:
            with progress_bar() as progress:
                runs.append(BenchmarkRequest(plan).run(Context(progress=progress, pool=pool)))
            said = [*runs[-1].notes, *why_skipped(runs[-1].skipped)]
        except MissingAudio as error:
            if not skip_missing:
                raise
            said = [f"Not run. {error}"]
        warnings += [f"{plan.task}: {each}" if len(plans) > 1 else each for each in said]
    return runs, warnings


def _as_json(runs: list["Run"]) -> dict[str, Any]:
    from ..benchmark.result import BENCHMARKS
    from ..benchmark.summary import standings

    return {
        "results": [{"task": run.plan.task} | row for run in runs for row in standings(run)],
        "skipped": [{"task": run.plan.task} | asdict(each) for run in runs for each in run.skipped],
        "files": [str(BENCHMARKS.path_of(run)) for run in runs],
    }


def _as_text(run: "Run") -> str:
    from ..benchmark.summary import standings
    from ..benchmark.tasks import TASKS
    from ..models.sources import short_name
    from ..report import benchmark_text as text
    from ..tables.sheet import count_of

    scores = (f"{text.curve_title((row['method'], row['fill']))} {row['auc']:.2f}" for row in standings(run))
    clips = count_of(len(run.clips), "clip")
    lines = [
        f"{TASKS[run.plan.task].title}: {short_name(run.model.source)} on {clips}. {run.about}",
        f"{text.headline(run)}. {text.support(run)}",
        f"Each one's AUC, where 1 is perfect and 0.5 is chance: {'; '.join(scores)}.",
    ]
    return "\n".join(lines)
