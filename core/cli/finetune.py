"""`earmark finetune`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..training.schedule import Schedule
from .output import JsonFlag, SeedOption, check_output, print_json, progress_bar, warn
from .tables import EpochsOption, IdColumn, NormalizerOption, TextColumn, picked

if TYPE_CHECKING:
    from ..corpora.sentences import Sentences
    from ..prioritize.repair.result import Repair
    from ..prioritize.repair.splitting import Parts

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
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    seed: SeedOption = 0,
    json: JsonFlag = False,
) -> None:
    """Fine-tune a recognizer on a selection. A stopped run goes on when you repeat the command."""
    from ..corpora.recordings import read_recordings
    from ..corpora.sentences import read_texts
    from ..prioritize.repair.splitting import divide
    from ..text.normalize import tokenize

    if report:
        check_output(report, [".html"], inputs=[])
    tokenize("", normalizer)  # refuses an unknown one before the work
    schedule, columns = Schedule(epochs, learning_rate, batch=batch), picked(id=id_column, text=text_column)
    script = read_texts(texts, columns=columns) if texts else None

    def held_out(path: Path | None) -> "Sentences | None":
        return read_recordings(path, script if path.is_dir() else None, columns=columns) if path else None

    chosen = read_texts(selection) if selection else None
    parts = divide(
        read_recordings(source, script, columns=columns),
        chosen,
        held_out(validation),
        held_out(test),
        seed=seed,
    )

    from ..models.recognizer import load_recognizer
    from ..prioritize.repair.result import REPAIR_FILE
    from ..prioritize.repair.run import check_free, run_repair
    from ..prioritize.repair.tuning import is_trainable
    from ..report import repair_text
    from ..storage.files import write_atomic

    if not (out / REPAIR_FILE).is_file():
        check_free(out)
    if not is_trainable(model):
        _manifests(parts, model, out, as_json=json)
        return
    with progress_bar() as progress:
        repair = run_repair(
            parts, load_recognizer(model), schedule, out, normalizer=normalizer, seed=seed, progress=progress
        )
    if report:
        write_atomic(report, repair_text.repair_html(repair))
    for note in repair.notes:
        warn(note)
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
        *repair_text.support(repair),
        f"The model is in {out}. {hint}",
        sep="\n",
    )


def _manifests(parts: "Parts", model: str, out: Path, *, as_json: bool) -> None:
    from ..prioritize.repair.manifests import write_manifests

    with progress_bar() as progress:
        paths, notes = write_manifests(parts, out, progress)
    notes.append(f"Earmark cannot train {model}, so nothing was tuned.")
    for note in notes:
        warn(note)
    if as_json:
        print_json({"manifests": {name: str(path) for name, path in paths.items()}, "warnings": notes})
    else:
        print("To train it with NeMo, use:", *paths.values(), sep="\n  ")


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
