"""`earmark transcribe`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import EarmarkError
from .output import JsonFlag, SchedulerOption, pool_at, print_json, progress_bar, refuse_to_overwrite, warn
from .tables import IdColumn, TextColumn, picked, records


def transcribe(
    source: Annotated[
        Path, typer.Argument(exists=True, help="Audio: a file, a folder, a corpus, or a table with paths.")
    ],
    texts: Annotated[Path | None, typer.Option(help="The script, for recordings named by its ids.")] = None,
    model: Annotated[
        str, typer.Option(help="A transformers CTC or Whisper model, quartznet, or mine.py:function.")
    ] = "facebook/wav2vec2-base-960h",
    out: Annotated[Path | None, typer.Option(help="Write the results to this .csv file.")] = None,
    language: Annotated[str, typer.Option(help="The language that Whisper should expect.")] = "en",
    float32: Annotated[bool, typer.Option("--float32", help="Never use 16-bit arithmetic.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Ignore cached transcripts.")] = False,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Run a speech recognizer over recordings, giving a table for `rank`, `wer` and `study`."""
    from ..corpora.recordings import read_recordings
    from ..corpora.sentences import read_texts
    from ..models.recognizer import load_recognizer
    from ..prioritize import transcribing
    from ..report.script import results_csv, results_table
    from ..storage.files import write_atomic

    if out and out.suffix.lower() != ".csv":
        raise EarmarkError(f"Cannot write {out.name}. End its name in .csv.")
    refuse_to_overwrite(out, [source, texts])
    columns = picked(id=id_column, text=text_column)
    script = read_texts(texts, columns=columns) if texts else None
    recordings = read_recordings(source, script, columns=columns)
    with pool_at(scheduler) as pool, progress_bar() as progress:
        recognizer = load_recognizer(model, language=language, full_precision=float32)
        results = transcribing.transcribe(
            recordings, recognizer, refresh=refresh, pool=pool, progress=progress
        )
    warnings = [*(script.notes if script else ()), *results.notes]
    for warning in warnings:
        warn(warning)
    if out:
        write_atomic(out, results_csv(results))
    if json:
        print_json({"model": model, "results": records(results_table(results)), "warnings": warnings})
    else:
        print(
            f"Wrote {len(results):,} transcripts to {out}." if out else results_csv(results).decode().strip()
        )
