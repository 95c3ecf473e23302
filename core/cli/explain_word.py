"""`earmark explain --recognizer`: why a speech recognizer wrote a word."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import EarmarkError
from .output import check_output, print_json, run_shown, warn

if TYPE_CHECKING:
    from ..audio.labels import LabelFile, Truth

_PANEL = "A recognizer's word"
RecognizerOption = Annotated[
    str | None,
    typer.Option(
        help="In place of --model: a CTC or Whisper model, or mine.py:function.", rich_help_panel=_PANEL
    ),
]
WordOption = Annotated[
    str | None,
    typer.Option(help="A word that was written or said. the#2 is the second “the”.", rich_help_panel=_PANEL),
]
TextOption = Annotated[
    str | None, typer.Option(help="What was really said, to explain an error.", rich_help_panel=_PANEL)
]
_FOR_WORDS = ("recognizer", "word", "text", "language")
_FOR_BOTH = ("audio", "stretch", "truth", "truth_label", "column", "out", "overwrite", "seed", "as_json")


def is_about_a_word(invocation: typer.Context) -> bool:
    """Whether a recognizer is named. Options that do not go with the answer are refused, not ignored."""
    given = {
        each.name: each.opts[0]
        for each in invocation.command.params
        if (source := invocation.get_parameter_source(each.name or "")) and source.name != "DEFAULT"
    }
    if "recognizer" not in given:
        if stray := [flag for name, flag in given.items() if name in _FOR_WORDS]:
            raise EarmarkError(
                f"{stray[0]} is for a speech recognizer. Name it with --recognizer, not --model."
            )
        if "model" not in given:
            raise EarmarkError("Name a classifier with --model, or a speech recognizer with --recognizer.")
        return False
    if stray := [flag for name, flag in given.items() if name not in _FOR_WORDS + _FOR_BOTH]:
        raise EarmarkError(f"{stray[0]} is for a classifier, so it cannot be given with --recognizer.")
    return True


def explain_word(
    invocation: typer.Context,
    audio: Sequence[Path],
    out: Sequence[Path],
    labels: "LabelFile | Truth | None",
) -> None:
    from ..audio.labels import LabelFile, choose_labels
    from ..audio.regions import parse_spans
    from ..explain.settings import Settings
    from ..explain.spoken.request import WordRequest
    from ..explain.truth import truth_warnings, within
    from ..report.explanation import spoken
    from ..report.explanation.exports import EXPORTS
    from ..report.explanation.words import time_note
    from ..storage.documents import to_plain
    from ..storage.exports import save_as
    from ..text.normalize import normalizer_for

    options = invocation.params
    stretch = next(iter(stretches := parse_spans(options["stretch"] or "")), None)
    if audio[1:] or audio[0].is_dir() or stretches[1:]:
        raise EarmarkError("A word is explained in one recording, or in one span of it.")
    for path in out:
        check_output(
            path, EXPORTS, inputs=[audio[0], Path(options["truth"] or "")], overwrite=options["overwrite"]
        )
    truth = labels.for_clip(str(audio[0].absolute())) if isinstance(labels, LabelFile) else labels
    if truth and options["truth_label"] and isinstance(labels, LabelFile):
        truth = choose_labels(truth, options["truth_label"])
    truth = within(truth, stretch) if truth and stretch else truth
    request = WordRequest(
        audio[0],
        options["recognizer"],
        options["word"],
        options["text"],
        normalizer_for(options["language"]),
        stretch,
        options["seed"],
    )
    result = run_shown(request)
    regions, warnings = list(truth.regions) if truth else [], list(result.warnings)
    if truth:
        warnings += [*truth.notes, *(truth_warnings(regions, result.segments) if regions else [])]
    view, auc = spoken.word_view(request.clip(), result, truth=regions), result.auc(regions)
    for path in out:
        save_as(path, EXPORTS, view, overwrite=options["overwrite"])
    warn(*warnings)
    if options["as_json"]:
        described = {"auc": auc, "warnings": warnings, "reading": spoken.reading(result)}
        settings = to_plain(Settings(fill="zeros", seed=result.seed))
        as_for_a_class = {"detections": [], "passes": None, "trust": None, "settings": settings}
        print_json(as_for_a_class | result.to_dict() | described | {"findings": spoken.findings(result)})
        return
    account = spoken.account(result)
    lines = [account.headline, *account.evidence, *time_note(result)]
    lines += [] if auc is None else [f"Against the ground truth, the curve has an AUC of {auc:.2f}."]
    print(*lines, *(f"Saved {path}" for path in out), sep="\n")
