"""`earmark rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..storage.exports import save_as
from .output import JsonFlag, OverwriteFlag, SeedOption, check_output, print_json, run_shown, warn
from .tables import (
    BlankOption,
    HypothesisColumn,
    IdColumn,
    LanguageOption,
    NormalizerOption,
    ReferenceColumn,
    TextColumn,
    picked,
    records,
)

if TYPE_CHECKING:
    from ..prioritize.ranking import Ranking

_KEYS = ["id", "text", "score", "expected_errors", "duration", "duration_estimated", "purpose"]
_TOTALS = [
    "method",
    "candidates",
    "already_recorded",
    "warnings",
    "minutes",
    "expected_errors",
    "expected_at_random",
]
_NO_RESULTS = (
    "With no --results, these figures describe other recognizers than yours. "
    "For a seed to record first, use --method random --budget 100."
)


def rank(
    texts: Annotated[Path, typer.Argument(help="Sentences: lines, a table, a manifest or a corpus folder.")],
    results: Annotated[
        list[Path] | None, typer.Option(help="A table of reference and hypothesis to learn from. Repeatable.")
    ] = None,
    method: Annotated[
        str, typer.Option(help="auto, prophet, crossasr, pep, rarest-words, random...")
    ] = "auto",
    budget: Annotated[str | None, typer.Option(help="Sentences (200) or studio time (30min, 1h).")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the script: .csv, .txt or .jsonl (NeMo).")] = None,
    overhead: Annotated[float, typer.Option(help="Studio seconds per sentence, besides speech.")] = 0.0,
    speakers: Annotated[int, typer.Option(help="How many people read the whole script.")] = 1,
    varied: Annotated[
        bool, typer.Option("--varied", help="Avoid repeating hard words and sentences.")
    ] = False,
    control: Annotated[int, typer.Option(min=0, help="Random sentences to include, for a fair WER.")] = 0,
    pin: Annotated[list[str] | None, typer.Option(help="An id to put first. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="An id to leave out. Repeatable.")] = None,
    keep_recorded: Annotated[
        bool, typer.Option("--keep-recorded", help="Also rank sentences that already have a result.")
    ] = False,
    language: LanguageOption = None,
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    blank: BlankOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Order sentences so that the first ones recorded reveal the most recognition errors."""
    from ..prioritize.plan import Choices, Cost, parse_budget
    from ..prioritize.ranking import RankRequest, ScoreRequest
    from ..recognition.sources import Source
    from ..report.speech_exports import RANKING_EXPORTS
    from ..text.normalize import normalizer_for

    check_output(out, RANKING_EXPORTS, inputs=[texts, *(results or [])], overwrite=overwrite)
    columns = picked(text=reference_column, hypothesis=hypothesis_column)
    scoring = ScoreRequest(
        Source(str(texts), picked(id=id_column, text=text_column)),
        tuple(Source(str(path), columns, blank=blank) for path in results or []),
        method,
        normalizer_for(language, normalizer),
        keep_recorded,
        seed,
    )
    limit = None if budget is None else parse_budget(budget)
    choices = Choices(limit, Cost(overhead, speakers), tuple(pin or ()), tuple(exclude or ()), control, seed)
    ranking = run_shown(RankRequest(scoring, choices, varied))
    warn(*ranking.warnings)
    save_as(out, RANKING_EXPORTS, ranking, overwrite=overwrite)
    if json:
        print_json(
            {name: getattr(ranking, name) for name in _TOTALS} | {"ranking": records(ranking.rows[_KEYS])}
        )
    else:
        _print_script(ranking, out)
        if not results and method != "random":
            typer.echo(_NO_RESULTS, err=True)


def _print_script(ranking: "Ranking", out: Path | None) -> None:
    script = ranking.rows
    if not out:
        for key, score, text in zip(script["id"], script["score"], script["text"], strict=True):
            print(f"{key}\t{score:.4g}\t{text}")
    estimated = " (estimated from the text)" if script["duration_estimated"].any() else ""
    typer.echo(
        f"{len(script):,} of {ranking.candidates:,} sentences, {ranking.minutes:,.1f} min{estimated}. Expect "
        f"{ranking.expected_errors:,.0f} word errors, against {ranking.expected_at_random:,.0f} at random."
        + (f" Wrote {out}." if out else ""),
        err=not out,
    )
