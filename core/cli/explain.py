"""`earmark explain`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..explain.settings import Settings
from . import model_options as of_model
from .output import JsonFlag, SeedOption, check_output, print_json, progress_bar, warn

if TYPE_CHECKING:
    from ..audio.labels import Truth

_USUAL = Settings()
_OF_MASKS = "Masks"


def explain(
    audio: Annotated[Path, typer.Argument(help="wav, flac, ogg, mp3, m4a or webm.")],
    model: Annotated[str, typer.Option(help=of_model.MODEL_HELP)],
    target: Annotated[str | None, typer.Option(help="The class to explain. Default: the top one.")] = None,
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
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="Save as .json, .csv, .txt (Audacity labels), .wav (important parts removed) or .html."
        ),
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=1, help="How much of the clip counts as important.")
    ] = 0.2,
    labels: of_model.LabelsOption = None,
    sample_rate: of_model.RateOption = None,
    activation: of_model.ActivationOption = None,
    probabilities: of_model.ProbabilitiesFlag = None,
    max_seconds: of_model.MaxSecondsOption = None,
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
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Find the moments of a clip that made a classifier say what it did."""
    from ..audio.codec import load_audio
    from ..audio.labels import choose_labels
    from ..report.explanation.exports import EXPORTS

    # Whatever can be refused is refused before the slow part.
    settings = Settings(
        method, fill, queries, segment_seconds, tuple(p or _USUAL.p), tuple(d or _USUAL.d), noise_std, seed
    )
    for path in out or []:
        check_output(path, list(EXPORTS), inputs=[audio, Path(truth or ""), Path(labels or "")])
    clip = load_audio(audio)
    marked = _read_truth(truth, clip.name, truth_label or []) if truth else None
    spec = of_model.model_spec(model, labels, sample_rate, activation, probabilities, max_seconds)

    from ..explain.explainer import explain_clip
    from ..explain.library import tables_folder
    from ..explain.truth import truth_warnings
    from ..explain.windows import best_logits
    from ..models.loading import load_spec
    from ..report.explanation.view import scored_view
    from ..report.explanation.words import evidence, headline, method_note
    from ..storage.files import write_atomic

    with progress_bar() as progress:
        classifier = load_spec(spec)
        result = explain_clip(
            clip, classifier, settings, target=target, tables=tables_folder(), progress=progress
        )
        if marked and not truth_label:
            marked = choose_labels(marked, target=result.target)
        regions = marked.regions if marked else []
        in_windows = partial(best_logits, model=classifier, target=result.target_index)
        logits_of = in_windows if result.window else classifier.logits
        view = scored_view(clip, result, logits_of, truth=regions, share=share)
    warnings = [*result.warnings, *(marked.notes if marked else [])]
    warnings += truth_warnings(regions, result.segments) if regions else []
    for path in out or []:
        write_atomic(path, EXPORTS[path.suffix.lower()](view))
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json(result.to_dict() | {"auc": result.auc(regions), "warnings": warnings})
    else:
        saved = (f"Saved {path}" for path in out or [])
        print(headline(result), *evidence(view), method_note(result), *saved, sep="\n")


def _read_truth(truth: str, clip_name: str, wanted: list[str]) -> "Truth":
    from ..audio.labels import Truth, choose_labels, read_labels
    from ..audio.times import parse_spans

    if not of_model.is_file(truth) and truth[0] in "0123456789" and not Path(truth).suffix[1:].isalpha():
        return Truth(parse_spans(truth))
    found = read_labels(truth).for_clip(clip_name)
    return choose_labels(found, wanted) if wanted else found
