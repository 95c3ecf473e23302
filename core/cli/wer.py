"""`earmark wer`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from .output import JsonFlag, SeedOption, print_json, warn
from .tables import HypothesisColumn, IdColumn, NormalizerOption, ReferenceColumn, picked, records

_TOP = 10


def wer(
    table: Annotated[Path, typer.Argument(help="A table or manifest of reference and hypothesis.")],
    by: Annotated[
        str | None, typer.Option(help="A column to break the WER down by, such as speaker.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="Another recognizer's table, to compare with.")] = None,
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    seed: SeedOption = 0,
    json: JsonFlag = False,
) -> None:
    """Pooled word and character error rates, and what was misheard."""
    from ..corpora.sentences import read_results
    from ..prioritize.findings import compare, examine, wer_by

    columns = picked(id=id_column, text=reference_column, hypothesis=hypothesis_column)
    findings = examine(read_results(table, columns=columns), normalizer)
    rates, warnings = findings.rates, [*findings.results.notes, *findings.cautions]
    report: dict[str, Any] = {
        "wer": rates.wer,
        "cer": rates.cer,
        **asdict(rates),
        "sentences": len(findings.results),
        "normalizer": normalizer,
        "raw_wer": findings.raw_wer,
        "missed_words": records(findings.missed_words.head(_TOP)),
        "confusions": records(findings.confusions.head(_TOP)),
    }
    if by:
        report["groups"] = records(wer_by(findings, by, seed=seed))
    if against:
        other = examine(read_results(against, columns=columns), normalizer)
        report["comparison"] = asdict(compare(findings, other, seed=seed))
        warnings += other.results.notes
    for warning in warnings:
        warn(warning)
    if json:
        print_json(report | {"warnings": warnings})
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    print(
        "WER {wer:.2%}, CER {cer:.2%}, over {words:,} words in {sentences:,} sentences\n"
        "{substitutions:,} substituted, {deletions:,} deleted, {insertions:,} inserted\n"
        "Normalizer: {normalizer}. Without one, WER {raw_wer:.2%}".format(**report)
    )
    if missed := report["missed_words"]:
        print("Most missed:", ", ".join("{word} ({missed} of {said})".format(**row) for row in missed))
    for row in report.get("groups", []):
        rate = "no words" if row["wer"] is None else f"{row['wer']:.2%}"
        print(f"{rate:>8}  {row['group'] or '(blank)'}, {row['sentences']:,} sentences{_interval(row)}")
    if paired := report.get("comparison"):
        print(
            "On {sentences:,} shared sentences ({unmatched:,} rows unpaired): {first_wer:.2%} here, "
            "{second_wer:.2%} there, a difference of {difference:+.2%}".format(**paired)
            + _interval(paired)
        )


def _interval(row: dict[str, Any]) -> str:
    return "" if row["low"] is None else " (95% interval {low:.2%} to {high:.2%})".format(**row)
