"""`earmark explain`."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import EarmarkError
from ..explain.settings import Settings
from ..requests import Context
from ..storage.exports import save_as, write_export
from .explain_word import RecognizerOption, TextOption, WordOption, explain_word, is_about_a_word
from .model_options import OptionalModelOption, is_file, with_model_options
from .output import (
    JsonFlag,
    OverwriteFlag,
    SchedulerOption,
    SeedOption,
    check_output,
    pool_at,
    print_json,
    progress_bar,
    warn,
)
from .tables import LabelColumnsOption, LanguageOption

if TYPE_CHECKING:
    from ..audio.labels import LabelFile, Truth
    from ..audio.regions import Region
    from ..explain.batch import BatchRequest
    from ..explain.explanation import Explanation
    from ..explain.request import ExplainRequest
    from ..models.spec import ModelSpec
    from ..report.explanation.view import View

_USUAL = Settings()
_OF_MASKS, _OF_TARGET = "Masks", "What to explain"
_NAME = "{name}"


@with_model_options
def explain(
    invocation: typer.Context,
    audio: Annotated[
        list[Path], typer.Argument(help="Files (wav, flac, ogg, mp3, m4a or webm), or folders.")
    ],
    model: OptionalModelOption = None,
    target: Annotated[
        str | None,
        typer.Option(help="The class or output. Default: the top one.", rich_help_panel=_OF_TARGET),
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="A rival class: why this and not that?", rich_help_panel=_OF_TARGET)
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="The probability at which a detector fires. Default: 0.5.", rich_help_panel=_OF_TARGET
        ),
    ] = None,
    stretch: Annotated[
        str | None,
        typer.Option(help='Only these seconds of a recording, as in "12-15".', rich_help_panel=_OF_TARGET),
    ] = None,
    frequency: Annotated[
        bool, typer.Option("--frequency", help="Also find which sound mattered: each event gets its band.")
    ] = False,
    method: Annotated[str, typer.Option(help="auto, rf, lr or shap.")] = "auto",
    fill: Annotated[
        str, typer.Option(help="zeros or noise. auto tries both, and is zeros for rf, lr and shap.")
    ] = _USUAL.fill,
    queries: Annotated[
        int, typer.Option(help="How many masked copies the model scores. auto stops sooner.")
    ] = _USUAL.queries,
    truth: Annotated[
        str | None, typer.Option(help='A label file, or spans such as "1.2-1.7, 3-3.5".')
    ] = None,
    truth_label: Annotated[list[str] | None, typer.Option(help="Count only regions with this label.")] = None,
    column: LabelColumnsOption = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="Save as .json, .csv, .txt (Audacity labels), .selections.txt (a Raven table), "
            ".wav (important parts removed) or .html. "
            "With many clips, put {name} in the path for a file each. Without it, .csv is a summary table, "
            ".json is every result, and .selections.txt is one table of every event."
        ),
    ] = None,
    share: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Count this share of the clip as important, in place of the events."),
    ] = None,
    segment_seconds: Annotated[float, typer.Option(rich_help_panel=_OF_MASKS)] = _USUAL.segment_seconds,
    p: Annotated[
        list[float] | None,
        typer.Option(help="A share of segments to mask. Default: 0.2, 0.3, 0.4.", rich_help_panel=_OF_MASKS),
    ] = None,
    d: Annotated[
        list[int] | None,
        typer.Option(help="Segments masked in a row. Default: 1, 3, 5.", rich_help_panel=_OF_MASKS),
    ] = None,
    noise_std: Annotated[
        float | None,
        typer.Option(help="Scales the noise fill. Default: the clip's deviation.", rich_help_panel=_OF_MASKS),
    ] = None,
    crops: Annotated[
        bool,
        typer.Option(help="Whether auto may score short crops of the clip.", rich_help_panel=_OF_MASKS),
    ] = True,
    recognizer: RecognizerOption = None,
    word: WordOption = None,
    text: TextOption = None,
    language: LanguageOption = None,
    seed: SeedOption = 0,
    scheduler: SchedulerOption = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the moments of a clip that made a model say what it did, or a recognizer write a word."""
    from ..audio.regions import parse_spans
    from ..corpora.clip_reader import is_one_clip
    from ..explain.batch import BatchRequest
    from ..explain.request import ExplainRequest
    from ..models.target import TargetChoice

    if is_about_a_word(invocation) or model is None:
        explain_word(invocation, audio, out or [], _read_truth(truth, column or []) if truth else None)
        return
    # Whatever can be refused is refused before the slow part.
    settings = Settings(
        method, fill, queries, segment_seconds, tuple(p or _USUAL.p), tuple(d or _USUAL.d), noise_std, seed
    )
    settings = replace(settings, frequency=frequency, crops=crops)
    choice, is_batch = TargetChoice(target, against, threshold), len(audio) > 1 or not is_one_clip(audio[0])
    stretches = parse_spans(stretch) if stretch else []
    if len(stretches) > (0 if is_batch or scheduler else 1):
        raise EarmarkError("--stretch takes one span of one recording, and runs on this machine.")
    output = _Output(
        out or [],
        _read_truth(truth, column or []) if truth else None,
        truth_label or [],
        share,
        model,
        overwrite,
    )
    inputs = [Path(truth or ""), Path(invocation.params["labels"] or ""), *_labels_beside(model.source)]
    if is_batch:
        _explain_many(BatchRequest(audio, model, settings, choice), output, inputs, scheduler, as_json)
    else:
        request = ExplainRequest(audio[0], model, settings, choice, next(iter(stretches), None))
        _explain_one(request, output, [audio[0], *inputs], scheduler, as_json)


@dataclass(frozen=True)
class _Output:
    """What to do with each clip's result."""

    paths: list[Path]
    truth: "LabelFile | Truth | None"
    truth_labels: list[str]
    share: float | None
    model: "ModelSpec"
    overwrite: bool

    def truth_of(self, name: str) -> "Truth | None":
        """A clip's truth. Raises EarmarkError if the label file has nothing for it."""
        from ..audio.labels import LabelFile, choose_labels

        found = self.truth.for_clip(name) if isinstance(self.truth, LabelFile) else self.truth
        if found and self.truth_labels and isinstance(self.truth, LabelFile):
            return choose_labels(found, self.truth_labels)
        return found

    def paths_for(self, audio: Path) -> list[Path]:
        return [Path(str(path).replace(_NAME, audio.stem)) for path in self.paths]

    def describe(self, result: "Explanation") -> tuple[dict[str, Any], "list[Region]"]:
        """The result's JSON object, and the regions that it is scored against. It reads no audio."""
        from ..explain.truth import truth_for, truth_warnings, within
        from ..report.explanation.words import reading

        warnings, regions = [*result.model.warnings, *result.warnings], []
        try:
            marked = self.truth_of(result.clip_path or "")
        except EarmarkError as error:  # one of many clips, which the others need not suffer for
            marked, warnings = None, [*warnings, str(error)]
        if marked:
            wanted = [each.label for each in marked.regions if self.truth_labels]
            marked = truth_for(
                marked, wanted, result.target_index, result.model.class_names(len(result.logits))
            )
            marked = within(marked, result.stretch) if result.stretch else marked
            regions = list(marked.regions)
            warnings += [*marked.notes, *(truth_warnings(regions, result.segments) if regions else [])]
        read_as = reading(result.model, is_long=bool(result.window))
        described = {"auc": result.auc(regions), "warnings": warnings, "reading": read_as}
        return result.to_dict() | described, regions

    def view(self, result: "Explanation", regions: "list[Region]") -> "View":
        """The result as it is shown. Raises EarmarkError if its clip's file has changed."""
        from ..explain.request import ExplainRequest, unchanged
        from ..report.explanation.view import scored_view

        audio = Path(result.clip_path or "")
        request = ExplainRequest(audio, self.model, result.settings, result.choice, result.stretch)
        unchanged(request.clip(), result)
        return scored_view(request, result, truth=regions, share=self.share)

    def save(self, view: "View", audio: Path) -> None:
        from ..report.explanation.exports import EXPORTS

        for path in self.paths_for(audio):
            save_as(path, EXPORTS, view, overwrite=self.overwrite)


def _explain_one(
    request: "ExplainRequest", output: _Output, inputs: list[Path], scheduler: str | None, as_json: bool
) -> None:
    from ..explain.batch import BatchRequest
    from ..report.explanation.exports import EXPORTS
    from ..report.explanation.words import detection_lines, evidence, headline, time_note

    for path in output.paths_for(inputs[0]):
        check_output(path, EXPORTS, inputs=inputs, overwrite=output.overwrite)
    output.truth_of(str(inputs[0].absolute()))
    with pool_at(scheduler) as pool, progress_bar() as progress:
        context = Context(progress=progress, pool=pool)
        as_unit = BatchRequest([request.audio], request.model, request.settings, request.target)
        result = as_unit.run(context).results[0] if scheduler else request.run(context)
        described, regions = output.describe(result)
        output.save(view := output.view(result, regions), inputs[0])
    lines = [headline(result), *evidence(view), *detection_lines(result), *time_note(result)]
    lines += [f"Model: {described['reading']}", *(f"Saved {path}" for path in output.paths_for(inputs[0]))]
    warn(*described["warnings"])
    print_json(described) if as_json else print(*lines, sep="\n")


def _explain_many(
    request: "BatchRequest", output: _Output, inputs: list[Path], scheduler: str | None, as_json: bool
) -> None:
    from ..audio.labels import LabelFile
    from ..corpora.clip_reader import read_clips
    from ..corpora.clip_table import TABLE_SUFFIXES
    from ..corpora.local import passed_over
    from ..explain.batch import Failure
    from ..report.explanation.exports import BATCH_EXPORTS, EXPORTS, suffix_of
    from ..report.explanation.words import headline

    found = read_clips(request.clips, "unused")
    files = list(dict.fromkeys(found.folder / each.name for each in found.clips))
    inputs = [
        *inputs,
        *(each for each in request.clips if isinstance(each, Path) and each.suffix.lower() in TABLE_SUFFIXES),
    ]
    summaries = [path for path in output.paths if _NAME not in str(path)]
    output = replace(output, paths=[path for path in output.paths if path not in summaries])
    for path in summaries:
        if suffix_of(path) in EXPORTS.keys() - BATCH_EXPORTS.keys():
            raise EarmarkError(
                f"Each clip needs a {path.suffix} file of its own, as in out/{_NAME}{path.suffix}."
            )
        check_output(path, BATCH_EXPORTS, inputs=[*inputs, *files], overwrite=output.overwrite)
    clip_at = {file.resolve(): file for file in files}
    for file in files:
        for path in output.paths_for(file):
            check_output(
                path, EXPORTS, inputs=[*inputs, clip_at.get(path.resolve(), file)], overwrite=output.overwrite
            )
    if isinstance(output.truth, LabelFile) and list(output.truth.recordings) == [""] and files[1:]:
        raise EarmarkError(
            f"{output.truth.name} names no recordings, so it cannot be the truth for many clips."
        )
    if output.paths and (
        twins := [stem for stem, n in Counter(each.stem for each in files).items() if n > 1]
    ):
        raise EarmarkError(f"Two clips are named {twins[0]}, so {_NAME} cannot tell their files apart.")
    with pool_at(scheduler) as pool, progress_bar() as progress:
        batch = replace(request, clips=files).run(Context(progress=progress, pool=pool))
        batch = replace(batch, failed=(*(Failure(*each) for each in found.skipped.items()), *batch.failed))
        results, truths = zip(*map(output.describe, batch.results), strict=True)
        aucs = [each["auc"] for each in results] if output.truth else []
        for path in summaries:
            write_export(path, BATCH_EXPORTS[suffix_of(path)](batch, aucs), overwrite=output.overwrite)
        for result, each, regions in zip(batch.results, results, truths, strict=True) if output.paths else ():
            try:
                view = output.view(result, regions)
            except EarmarkError as error:
                each["warnings"].append(f"Its own files were not saved. {error}")
            else:
                output.save(view, Path(result.clip_path or ""))
    written = [path for file in files for path in output.paths_for(file)]
    names = [each["clip_path"].removeprefix(f"{Path.cwd()}{os.sep}") for each in results]
    warn(*(of_model := batch.results[0].model.warnings))
    for name, each in zip(names, results, strict=True):
        warn(*(f"{name}: {warning}" for warning in each["warnings"][len(of_model) :]))
    for folder in (each for each in request.clips if isinstance(each, Path) and each.is_dir()):
        warn(*passed_over(folder, [*files, *inputs, *summaries, *written]))
    for failure in batch.failed:
        warn(f"{Path(failure.file).name} was skipped. {failure.error}")
    if as_json:
        print_json({"results": results, "failed": [vars(each) for each in batch.failed]})
        return
    for name, result, each in zip(names, batch.results, results, strict=True):
        print(f"{name}: {headline(result)}" + ("" if each["auc"] is None else f" AUC {each['auc']:.2f}."))
    tried = len(results) + len(batch.failed)
    print(f"Explained {len(results):,} of {tried:,} clips. Model: {batch.results[0].model.reading}")
    for path in [*summaries, *output.paths]:
        print(f"Saved {path}")


def _labels_beside(source: str) -> list[Path]:
    from ..models.labels import lists_beside
    from ..models.sources import is_graph_source

    lists = lists_beside(Path(source)) if is_graph_source(source) else ()
    return [Path(source).with_name(name) for name, _ in lists]


def _read_truth(truth: str, columns: list[str]) -> "LabelFile | Truth":
    from ..audio.labels import Truth, parse_column_picks, read_labels
    from ..audio.regions import parse_spans

    if not is_file(truth) and truth[0] in "0123456789" and not Path(truth).suffix[1:].isalpha():
        return Truth(parse_spans(truth))
    return read_labels(truth, parse_column_picks(columns))
