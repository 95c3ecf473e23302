"""`earmark finetune`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..storage.exports import save_as
from ..training.schedule import Schedule
from .output import JsonFlag, OverwriteFlag, SeedOption, check_output, print_json, run_shown, warn
from .tables import EpochsOption, IdColumn, LanguageOption, NormalizerOption, TextColumn, picked

if TYPE_CHECKING:
    from ..repair.result import Repair

_HELD_OUT = "Default: a tenth of the speakers."


def finetune(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True, help="Recordings: a corpus, a table with paths, or a folder with --texts."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder, for the tuned model.")],
    model: Annotated[
        str, typer.Option(help="A wav2vec2, HuBERT or WavLM recognizer. Any other gets NeMo manifests.")
    ] = "facebook/wav2vec2-base-960h",
    texts: Annotated[Path | None, typer.Option(help="The script, for recordings named by its ids.")] = None,
    selection: Annotated[
        Path | None, typer.Option(help="Train only on these sentences, such as `rank --out` wrote.")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(exists=True, help=f"Recordings that pick the epoch. {_HELD_OUT}")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(exists=True, help=f"Recordings to report on. {_HELD_OUT}")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="An .html file of the words fixed and broken, to hear.")
    ] = None,
    epochs: EpochsOption = Schedule.epochs,
    learning_rate: float = Schedule.learning_rate,
    batch: Annotated[int, typer.Option(help="Sentences in a step.")] = Schedule.batch,
    language: LanguageOption = None,
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Fine-tune a recognizer on a selection. A stopped run goes on when you repeat the command."""
    from ..recognition.sources import Source
    from ..repair.finetune import FinetuneRequest
    from ..repair.result import Manifests
    from ..report import repair_text
    from ..text.normalize import normalizer_for

    check_output(report, [".html"], inputs=[], overwrite=overwrite)
    columns = picked(id=id_column, text=text_column)
    script, held_out, tested = (
        Source(str(path), columns) if path else None for path in (texts, validation, test)
    )
    request = FinetuneRequest(
        Source(str(source), columns),
        model,
        script,
        Source(str(selection)) if selection else None,
        held_out,
        tested,
        Schedule(epochs, learning_rate, batch=batch),
        str(out),
        normalizer_for(language, normalizer),
        seed,
        overwrite,
    )
    repair = run_shown(request)
    warn(*repair.notes)
    if isinstance(repair, Manifests):
        paths = {name.split("_")[0]: str(out / name) for name in repair.files}
        if json:
            print_json({"manifests": paths, "warnings": repair.notes})
        else:
            print("To train it with NeMo, use:", *paths.values(), sep="\n  ")
        return
    save_as(report, {".html": repair_text.repair_html}, repair, overwrite=overwrite)
    if json:
        print_json(_as_json(repair))
        return
    hint = (
        f"Saved {report}."
        if report
        else "To hear what changed, add --report report.html, or open the Study page."
    )
    print(
        f"{repair_text.headline(repair)}.",
        *repair_text.support(repair)[:2],
        f"The model is in {out}. {hint}",
        sep="\n",
    )


def _as_json(repair: "Repair") -> dict[str, Any]:
    rates = {
        name: asdict(each) | {"gain": each.gain} for name, each in (("wer", repair.wer), ("cer", repair.cer))
    }
    return rates | {
        "folder": repair.folder,
        "epoch": repair.epoch,
        "validation_wers": repair.validation_wers,
        "sentences": repair.sentences,
        "words": repair.words().to_dict("records"),
        "test": list(map(asdict, repair.test)),
        "warnings": repair.notes,
    }
