"""`earmark explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import EarmarkError
from ..explain.settings import Settings
from .output import JsonFlag, SeedOption, print_json, progress_bar, warn

if TYPE_CHECKING:
    from ..audio.labels import Truth

_PAPER = Settings()
_OF_MODEL, _OF_MASKS = "Describing the model", "Masks"


def explain(
    audio: Annotated[Path, typer.Argument(help="wav, flac, ogg, mp3, m4a or webm.")],
    model: Annotated[str, typer.Option(help="A bundled name, hub name, folder, net.onnx or mine.py:model.")],
    target: Annotated[str | None, typer.Option(help="The class to explain. Default: the top one.")] = None,
    method: Annotated[str, typer.Option(help="auto, rf, lr or shap.")] = "auto",
    fill: Annotated[str, typer.Option(help="zeros or noise.")] = _PAPER.fill,
    queries: Annotated[int, typer.Option(help="How many masked copies the model scores.")] = _PAPER.queries,
    truth: Annotated[
        str | None, typer.Option(help='A label file, or spans such as "1.2-1.7, 3-3.5".')
    ] = None,
    truth_label: Annotated[list[str] | None, typer.Option(help="Count only regions with this label.")] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="Save as .json, .csv, .txt (Audacity labels), .wav (important parts removed) or .html."
        ),
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=1, help="How much of the clip counts as important.")
    ] = 0.2,
    labels: Annotated[
        str | None,
        typer.Option(help="Class names with commas, or a file with one a line.", rich_help_panel=_OF_MODEL),
    ] = None,
    sample_rate: Annotated[int | None, typer.Option(help="In Hz.", rich_help_panel=_OF_MODEL)] = None,
    activation: Annotated[
        str | None, typer.Option(help="softmax or sigmoid.", rich_help_panel=_OF_MODEL)
    ] = None,
    probabilities: Annotated[
        bool | None,
        typer.Option("--probabilities/--logits", help="What it returns.", rich_help_panel=_OF_MODEL),
    ] = None,
    max_seconds: Annotated[
        float | None, typer.Option(help="The longest input it hears.", rich_help_panel=_OF_MODEL)
    ] = None,
    segment_seconds: Annotated[float, typer.Option(rich_help_panel=_OF_MASKS)] = _PAPER.segment_seconds,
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
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Find the moments of a clip that made a classifier say what it did."""
    from ..audio.codec import load_audio
    from ..audio.labels import choose_labels
    from ..models.spec import parse_class_names
    from ..report.explanation.exports import EXPORTS

    # Whatever can be refused is refused before the slow part.
    settings = Settings(
        method, fill, queries, segment_seconds, tuple(p or _PAPER.p), tuple(d or _PAPER.d), noise_std, seed
    )
    for path in out or []:
        _check_output(path, list(EXPORTS), inputs=[audio, Path(truth or ""), Path(labels or "")])
    clip = load_audio(audio)
    marked = _read_truth(truth, clip.name, truth_label or []) if truth else None
    names = parse_class_names(_text_or_file(labels)) if labels else None

    from ..explain.explainer import explain_clip
    from ..explain.library import tables_folder
    from ..explain.truth import truth_warnings
    from ..models.loading import load_model
    from ..report.explanation.view import scored_view
    from ..report.explanation.words import evidence, headline
    from ..storage.files import write_atomic

    with progress_bar() as progress:
        classifier = load_model(
            model,
            labels=names,
            sample_rate=sample_rate,
            activation=activation and activation.lower(),
            probabilities=probabilities,
            max_seconds=max_seconds,
        )
        result = explain_clip(
            clip, classifier, settings, target=target, tables=tables_folder(), progress=progress
        )
        if marked and not truth_label:
            marked = choose_labels(marked, target=result.target)
        regions = marked.regions if marked else []
        view = scored_view(clip, result, classifier.logits, truth=regions, share=share)
    warnings = [*result.warnings, *(marked.notes if marked else [])]
    warnings += truth_warnings(regions, result.segments) if regions else []
    for path in out or []:
        write_atomic(path, EXPORTS[path.suffix.lower()](view))
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json(result.to_dict() | {"auc": result.auc(regions), "warnings": warnings})
    else:
        print(headline(result), *evidence(view), *(f"Saved {path}" for path in out or []), sep="\n")


def _check_output(path: Path, suffixes: list[str], *, inputs: list[Path]) -> None:
    if path.suffix.lower() not in suffixes:
        raise EarmarkError(
            f"Cannot tell what to save as {path}. End its name in one of {', '.join(suffixes)}."
        )
    if path.resolve() in [each.resolve() for each in inputs]:
        raise EarmarkError(f"--out {path} would overwrite an input. Choose another name.")


def _read_truth(truth: str, clip_name: str, wanted: list[str]) -> "Truth":
    from ..audio.labels import Truth, choose_labels, read_labels
    from ..audio.times import parse_spans

    if not _is_file(truth) and truth[0] in "0123456789" and not Path(truth).suffix[1:].isalpha():
        return Truth(parse_spans(truth))
    found = read_labels(truth).for_clip(clip_name)
    return choose_labels(found, wanted) if wanted else found


def _text_or_file(value: str) -> str:
    from ..storage.files import read_bytes
    from ..storage.text import decode_text

    is_path = _is_file(value) or value.lower().endswith((".txt", ".csv"))
    return decode_text(read_bytes(Path(value)), name=value) if is_path else value


def _is_file(value: str) -> bool:
    import os.path

    return os.path.isfile(value)  # noqa: PTH113 (Path.is_file raises on a list too long to be a name)
