"""`earmark stress`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import EarmarkError
from .model_options import OptionalModelOption, class_pair, with_model_options
from .output import (
    JsonFlag,
    OverwriteFlag,
    SchedulerOption,
    SeedOption,
    check_output,
    print_json,
    progress_bar,
    run_shown,
    warn,
)
from .tables import IdColumn, LanguageOption, TextColumn, picked

if TYPE_CHECKING:
    from ..comparison import Comparison
    from ..stress.result import Stress


def _classifiers(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="For a classifier")


def _recognizers(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="For a recognizer")


@with_model_options
def stress(
    source: Annotated[
        list[Path],
        typer.Argument(
            help="Clips or a folder of them. For a recognizer, also a corpus or a table with paths."
        ),
    ],
    model: OptionalModelOption = None,
    recognizer: Annotated[
        list[str] | None,
        typer.Option(help="A speech recognizer in place of --model. Name two to compare them."),
    ] = None,
    edit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=LEVELS]",
            help="gain, noise, reverb, phone, codec, resample, clipping, speed, pitch, trim, pad, shift or "
            "mine.py:name, perhaps with levels, as in gain=-12,12. Repeat it for several.",
        ),
    ] = None,
    noise: Annotated[
        list[Path] | None, typer.Option(help="Your own noise, in place of pink noise: a file or a folder.")
    ] = None,
    clips: Annotated[int | None, typer.Option(min=1, help="Try only a random sample of so many.")] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(help="Save a report (.html), a baseline (.json) or its failures (.csv)."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier test's .json: repeat it, and exit 1 for a real loss.")
    ] = None,
    expected: Annotated[
        list[str] | None,
        typer.Option(metavar="EDIT", help="An edit that may matter. It never fails the gate."),
    ] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would cost.")] = False,
    target: Annotated[str | None, _classifiers("The one class, or plain number, to ask about.")] = None,
    threshold: Annotated[float | None, _classifiers("The probability at which a detector fires.")] = None,
    pairs: Annotated[
        list[str] | None, _classifiers("Match a class, as FOLDER_CLASS=MODEL_CLASS.", "--map")
    ] = None,
    metadata: Annotated[Path | None, _classifiers("A table of the clips to try, with their labels.")] = None,
    label_column: Annotated[
        str | None, _classifiers("Its column of classes, if the name is unusual.")
    ] = None,
    texts: Annotated[Path | None, _recognizers("The script, for recordings named by its ids.")] = None,
    budget: Annotated[str | None, _recognizers("A share of the full sweep (20%), or a time (10min).")] = None,
    regression_set: Annotated[Path | None, _recognizers("Save the failures to this new folder.")] = None,
    normalizer: Annotated[str | None, _recognizers("english, basic or none.")] = None,
    language: LanguageOption = None,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Find the harmless changes that make a model fail. A stopped run goes on when you repeat the command."""
    from ..corpora.clip_reader import clip_source
    from ..recognition.sources import Source
    from ..report.stress import exports, wording
    from ..requests import Context
    from ..storage.exports import check_new_folder, write_export
    from ..stress.baseline import compare
    from ..stress.conditions import EditChoice
    from ..stress.files import STRESSES, load_stress
    from ..stress.request import PlanStress, StressRequest

    if missing := next((path for path in source if not path.exists()), None):
        raise EarmarkError(f"There is no file or folder {missing}.")
    if len(source) > 1 and recognizer:
        raise EarmarkError("Name one folder, corpus, table or file.")
    for path in out or []:
        check_output(path, exports.EXPORTS, inputs=[*source, baseline, metadata, texts], overwrite=overwrite)
    if regression_set:
        if model:
            raise EarmarkError("A regression set (--regression-set) does not apply to a classifier.")
        check_new_folder(regression_set)
    earlier, columns = load_stress(baseline) if baseline else None, picked(id=id_column, text=text_column)
    chosen = clip_source(source if source[1:] else source[0]) if model or metadata or label_column else None
    if chosen:
        table = str(metadata.resolve()) if metadata else chosen.table
        chosen = replace(chosen, table=table, label_column=label_column)
    request = StressRequest(
        chosen,
        model,
        EditChoice(tuple(edit or ()), tuple(str(path.resolve()) for path in noise or ())),
        target,
        threshold,
        dict(map(class_pair, pairs or [])),
        clips,
        seed,
        earlier,
        Source(str(source[0].resolve()), columns) if recognizer or id_column or text_column else None,
        tuple(recognizer or ()),
        Source(str(texts), columns) if texts else None,
        budget,
        language,
        normalizer,
    )
    if estimate:
        with progress_bar():
            plan = PlanStress(request).run(Context())
        figures = {name: getattr(plan, name) for name in ("clips", "conditions", "passes", "seconds")}
        print_json(figures) if as_json else print(wording.cost_line(plan))
        return
    result = run_shown(request, scheduler)
    marked = {*result.expected, *(earlier.expected if earlier else ()), *(expected or ())}
    result = replace(result, expected=tuple(sorted(marked)))
    comparison = compare(earlier, result) if earlier else None
    for path in out or []:
        write_export(path, exports.export(result, path, comparison), overwrite=overwrite)
    saved = list(out or [])
    if regression_set:
        if result.failures:
            exports.save_regression_set(result, regression_set)
            saved.append(regression_set)
        else:
            warn("No word broke, so there is no regression set to save.")
    _report(result, comparison, saved, STRESSES.path_of(result), as_json=as_json)


def _report(
    result: "Stress", comparison: "Comparison | None", saved: list[Path], stored: Path, *, as_json: bool
) -> None:
    from ..report.stress import tables, wording
    from ..report.wording import skip_notes

    warnings = list(result.notes)
    if unknown := sorted(set(result.expected) - {each.edit for each in result.conditions}):
        warnings.append(f"“{unknown[0]}” is marked expected, but this test has no such edit.")
    warnings += skip_notes(result.skipped)
    warn(*warnings)
    if as_json:
        compared = [*comparison.obstacles, *comparison.notes] if comparison else []
        for line in compared:
            warn(line)
        notes = {
            "verdict": ". ".join(wording.verdict(result)).strip(),
            "warnings": warnings + compared,
            "file": str(stored),
        }
        print_json(tables.summary(result) | (comparison.as_json() if comparison else {}) | notes)
    else:
        where = [f"Saved {path}" for path in saved] or [
            "To listen, add --out report.html, or open the dashboard."
        ]
        print(*wording.as_lines(result), *where, sep="\n")
        if comparison:
            print("", *comparison.as_lines(), sep="\n")
    if comparison and comparison.fails:
        raise typer.Exit(1)
