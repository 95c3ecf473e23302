"""`earmark rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .output import JsonFlag, SeedOption, print_json, progress_bar, refuse_to_overwrite, warn
from .tables import (
    HypothesisColumn,
    IdColumn,
    NormalizerOption,
    ReferenceColumn,
    TextColumn,
    picked,
    records,
)

if TYPE_CHECKING:
    from ..prioritize.plan import Plan

_KEYS = ["id", "text", "score", "expected_errors", "duration", "duration_estimated", "purpose"]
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
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    seed: SeedOption = 0,
    json: JsonFlag = False,
) -> None:
    """Order sentences so that the first ones recorded reveal the most recognition errors."""
    from ..corpora.sentences import read_results, read_texts
    from ..prioritize import plan as planning
    from ..prioritize.auto import fit_risk_model
    from ..prioritize.batches import merge_results
    from ..prioritize.cost import Cost, parse_budget
    from ..prioritize.methods import find_method
    from ..report.script import script_format
    from ..storage.files import write_atomic

    find_method(method)
    limit = parse_budget(budget) if budget is not None else None
    choices = planning.Choices(limit, Cost(overhead, speakers), pin or (), exclude or (), control, seed)
    render = script_format(out) if out else None
    refuse_to_overwrite(out, [texts, *(results or [])])
    offered = read_texts(texts, columns=picked(id=id_column, text=text_column))
    planning.require_ids(offered, [*(pin or []), *(exclude or [])])
    columns = picked(text=reference_column, hypothesis=hypothesis_column)
    known = merge_results([read_results(path, columns=columns, texts=offered) for path in results or []])
    left = offered if keep_recorded else planning.not_yet_recorded(offered, known)
    with progress_bar() as progress:
        training = planning.training_on(known, normalizer, seed, progress)
        risk = fit_risk_model(training)
        scores = planning.score_sentences(left, method, training, risk)
        scores = planning.avoid_repeats(left, scores, risk, choices) if varied else scores
    plan = planning.make_plan(left, scores, choices, shuffled=method == "random" and not varied)
    cautions = planning.cautions(left, known, normalizer)
    warnings = [*offered.notes, *(known.notes if known else ()), *cautions, *plan.notes]
    if recorded := len(offered) - len(left):
        warnings.append(f"Left out {recorded:,} already in the results. --keep-recorded ranks them too.")
    for warning in warnings:
        warn(warning)
    if out and render:
        write_atomic(out, render(plan.script))
    if json:
        about = {
            "method": method,
            "candidates": len(left),
            "already_recorded": recorded,
            "warnings": warnings,
        }
        print_json(about | _totals(plan) | {"ranking": records(plan.script[_KEYS])})
    else:
        _print_plan(plan, out)
        if known is None and method != "random":
            typer.echo(_NO_RESULTS, err=True)


def _totals(plan: "Plan") -> dict[str, float]:
    return {name: getattr(plan, name) for name in ("minutes", "expected_errors", "expected_at_random")}


def _print_plan(plan: "Plan", out: Path | None) -> None:
    script = plan.script
    if not out:
        for key, score, text in zip(script["id"], script["score"], script["text"], strict=True):
            print(f"{key}\t{score:.4g}\t{text}")
    estimated = " (estimated from the text)" if script["duration_estimated"].any() else ""
    typer.echo(
        f"{len(script):,} of {len(plan.ranking):,} sentences, {plan.minutes:,.1f} min{estimated}. Expect "
        f"{plan.expected_errors:,.0f} word errors, against {plan.expected_at_random:,.0f} at random."
        + (f" Wrote {out}." if out else ""),
        err=not out,
    )
