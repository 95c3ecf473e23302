"""`earmark transcribe`."""

from pathlib import Path
from typing import Annotated

import typer

from ..storage.exports import save_as
from .output import JsonFlag, OverwriteFlag, SchedulerOption, check_output, print_json, run_shown, warn
from .tables import IdColumn, LanguageOption, TextColumn, picked, records


def transcribe(
    source: Annotated[
        Path, typer.Argument(exists=True, help="Audio: a file, a folder, a corpus, or a table with paths.")
    ],
    texts: Annotated[Path | None, typer.Option(help="The script, for recordings named by its ids.")] = None,
    model: Annotated[
        str, typer.Option(help="A transformers CTC or Whisper model, quartznet, or mine.py:function.")
    ] = "facebook/wav2vec2-base-960h",
    out: Annotated[Path | None, typer.Option(help="Write the results to a .csv or a .json file.")] = None,
    language: LanguageOption = None,
    float32: Annotated[bool, typer.Option("--float32", help="Never use 16-bit arithmetic.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Ignore cached transcripts.")] = False,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Run a speech recognizer over recordings, giving a table for `rank`, `wer` and `study`."""
    from ..recognition.sources import Source
    from ..recognition.transcribing import TranscribeRequest
    from ..report.script import results_csv, results_table
    from ..report.speech_exports import TRANSCRIPT_EXPORTS
    from ..tables.sheet import count_of

    check_output(out, TRANSCRIPT_EXPORTS, inputs=[source, texts], overwrite=overwrite)
    columns = picked(id=id_column, text=text_column)
    script = Source(str(texts), columns) if texts else None
    request = TranscribeRequest(
        Source(str(source), columns),
        script,
        model,
        language=language,
        full_precision=float32,
        refresh=refresh,
    )
    transcripts = run_shown(request, scheduler)
    warn(*transcripts.notes)
    results = transcripts.results
    save_as(out, TRANSCRIPT_EXPORTS, transcripts, overwrite=overwrite)
    if json:
        print_json(
            {"model": model, "results": records(results_table(results)), "warnings": transcripts.notes}
        )
    else:
        print(
            f"Wrote {count_of(len(results), 'transcript')} to {out}."
            if out
            else results_csv(results).decode().strip()
        )
