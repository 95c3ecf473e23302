"""`earmark benchmark`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import EarmarkError
from ..explain.settings import FILLS, METHODS, Settings
from ..units import Pool
from . import model_options as of_model
from .output import JsonFlag, SchedulerOption, SeedOption, pool_at, print_json, progress_bar, warn

if TYPE_CHECKING:
    from ..benchmark.plan import Plan
    from ..benchmark.result import Run

_ALL = "all"
_OF_TASK = "Building the task"
_TASK_HELP = (
    "drums, keyword, speech, music, dog, meetings, audioset-speech, audioset-music, audioset-dog, "
    "all (every one whose audio is here), or a folder of your own clips."
)


def benchmark(
    task: Annotated[list[str], typer.Argument(metavar="TASK|FOLDER", help=_TASK_HELP)],
    truth: Annotated[
        list[Path] | None, typer.Option(exists=True, help="A label file, or a folder of them.")
    ] = None,
    truth_label: Annotated[list[str] | None, typer.Option(help="Count only regions with this label.")] = None,
    model: Annotated[str | None, typer.Option(help=of_model.MODEL_HELP)] = None,
    target: Annotated[str | None, typer.Option(help="The model's class that the regions mark.")] = None,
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
    labels: of_model.LabelsOption = None,
    sample_rate: of_model.RateOption = None,
    activation: of_model.ActivationOption = None,
    probabilities: of_model.ProbabilitiesFlag = None,
    max_seconds: of_model.MaxSecondsOption = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Score explainers against annotated regions. A stopped run goes on when you repeat the command."""
    from ..benchmark.plan import OWN, Plan
    from ..benchmark.tasks import NAMED_TASKS

    def absolute(paths: Any) -> tuple[str, ...]:
        return tuple(str(Path(path).resolve()) for path in paths or ())

    names = [name.lower() for name in task]
    is_own = all(Path(name).exists() for name in task) and bool(
        (truth and model) or not set(names) <= {*NAMED_TASKS, _ALL}
    )
    if not is_own and (unknown := [name for name in task if name.lower() not in (*NAMED_TASKS, _ALL)]):
        raise EarmarkError(f"{unknown[0]!r} is neither a folder nor a task. Name one of: {_TASK_HELP}")
    spec = model and of_model.model_spec(model, labels, sample_rate, activation, probabilities, max_seconds)
    plan = Plan(
        OWN,
        methods=tuple(method or METHODS),
        fills=tuple(fill or FILLS),
        queries=queries,
        clips=clips,
        longest=longest,
        segment_seconds=segment_seconds,
        seed=seed,
        model=spec or None,
        backbone=backbone,
        target=target,
        word=word,
        one_shots=str(one_shots.resolve()) if one_shots else None,
        data=absolute(data),
        audio=absolute(task if is_own else ()),
        truth=absolute(truth),
        truth_labels=tuple(truth_label or ()),
    )
    tasks = [OWN] if is_own else NAMED_TASKS if _ALL in names else list(dict.fromkeys(names))
    with pool_at(scheduler) as pool:
        runs, warnings = _run_each(
            [replace(plan, task=name) for name in tasks], pool, skip_missing=_ALL in names
        )
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json(_as_json(runs) | {"warnings": warnings})
    else:
        print("\n\n".join(map(_as_text, runs)))


def _run_each(plans: list["Plan"], pool: Pool, *, skip_missing: bool) -> tuple[list["Run"], list[str]]:
    from ..benchmark.cases import why_skipped
    from ..benchmark.run import run_benchmark
    from ..benchmark.tasks import MissingAudio

    runs, warnings = [], []
    for plan in plans:
        try:
            with progress_bar() as progress:
                runs.append(run_benchmark(plan, pool=pool, progress=progress))
            said = [*runs[-1].notes, *why_skipped(runs[-1].skipped)]
        except MissingAudio as error:
            if not skip_missing:
                raise
            said = [f"Not run. {error}"]
        warnings += [f"{plan.task}: {each}" if len(plans) > 1 else each for each in said]
    return runs, warnings


def _as_json(runs: list["Run"]) -> dict[str, Any]:
    from ..benchmark.result import run_path
    from ..benchmark.summary import standings

    return {
        "results": [{"task": run.plan.task} | row for run in runs for row in standings(run)],
        "skipped": [{"task": run.plan.task} | asdict(each) for run in runs for each in run.skipped],
        "files": [str(run_path(run.plan)) for run in runs],
    }


def _as_text(run: "Run") -> str:
    from ..benchmark.summary import standings
    from ..benchmark.tasks import TASKS
    from ..report import benchmark_text as text

    lines = [
        f"{TASKS[run.plan.task].title}. {text.provenance(run)}",
        f"{text.headline(run)}. {text.support(run)}",
    ]
    for row in standings(run):
        interval = "" if row["low"] is None else f"  ({row['low']:.3f} to {row['high']:.3f})"
        lines.append(f"  {text.curve_title((row['method'], row['fill'])):26}{row['auc']:.3f}{interval}")
    return "\n".join([*lines, "The charts and every clip are on the dashboard's Benchmark page."])
