"""`earmark wer`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..requests import Context
from .output import JsonFlag, SeedOption, print_json, warn
from .tables import (
    BlankOption,
    HypothesisColumn,
    IdColumn,
    LanguageOption,
    NormalizerOption,
    ReferenceColumn,
    picked,
    records,
)


def wer(
    table: Annotated[Path, typer.Argument(help="A table or manifest of reference and hypothesis.")],
    by: Annotated[
        str | None, typer.Option(help="A column to break the WER down by, such as speaker.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="Another recognizer's table, to compare with.")] = None,
    language: LanguageOption = None,
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    blank: BlankOption = None,
    seed: SeedOption = 0,
    json: JsonFlag = False,
) -> None:
    """Pooled word and character error rates, and what was misheard."""
    from ..recognition.sources import Source
    from ..recognition.wer import WerRequest
    from ..report.wer_text import MOST_MISSED, summary
    from ..text.normalize import language_of, normalizer_for

    columns = picked(id=id_column, text=reference_column, hypothesis=hypothesis_column)
    second = Source(str(against), columns, blank=blank) if against else None
    report = WerRequest(
        Source(str(table), columns, blank=blank), by, second, normalizer_for(language, normalizer), seed
    ).run(Context())
    warn(*report.warnings)
    if not json:
        print(*summary(report), sep="\n")
        return
    print_json(
        {
            name: getattr(report, name)
            for name in ("wer", "cer", "sentences", "normalizer", "raw_wer", "warnings")
        }
        | {"language": language_of(report.normalizer)}
        | asdict(report.counts)
        | {name: records(getattr(report, name).head(MOST_MISSED)) for name in ("missed_words", "confusions")}
        | ({"groups": records(report.groups)} if by else {})
        | ({"comparison": asdict(report.comparison)} if report.comparison else {})
    )
