"""Rebuild the recorded study, and print its tables.

    python -m recipes.ranking_study TRANSCRIPTS TABLES

TRANSCRIPTS holds the nine published tables, and TABLES is the folder that `recipes.ranking_prior` reads.
It trains 90 networks. Their scores are cached in the workspace, so an interrupted run resumes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from core.cli.output import progress_bar
from core.prioritize.auto import fit_risk_model
from core.prioritize.methods import METHODS
from core.prioritize.prior import token_errors
from core.prioritize.study.design import CONTROLS, StudySettings, StudyTable, score_cache, split_rows
from core.prioritize.study.result import (
    LIFTS,
    RECORDED,
    STUDIES,
    Study,
    by_table,
    duel,
    standings,
    wer_cer_correlation,
)
from core.prioritize.study.run import run_study, training_for
from core.text.align import align

from .ranking_prior import SOURCES, corpus_of, prior_from
from .ranking_tables import read_table

SETTINGS = StudySettings(methods=(*METHODS, *CONTROLS))
CUT_OFF = "librispeech-test-clean.hubert-large"  # its long recordings lack their ends, which `auto` learns
BANDS = (0, 0.05, 0.1, 0.2, 0.4, 0.6, 1)
DUELS = (
    *(
        (auto, other)
        for auto in ("auto", "auto-per-word", "auto-no-validation", "auto-no-seed")
        for other in ("prophet", "rarest-words")
    ),
    ("auto", "prophet-per-second"),
    ("prophet", "crossasr"),
    ("rarest-words", "prophet"),
    ("pep", "pep-d"),
)


def held_out_tables(transcripts: Path, tables: Path, *, reported: bool = True) -> Iterator[StudyTable]:
    """The tables, each with the bundled prior, or one from other sources if that has seen its corpus."""
    without = cache(lambda corpus: prior_from(tables, without=corpus))
    seen = set(map(corpus_of, SOURCES))
    for path in [*sorted(transcripts.glob("*.csv")), tables / f"{SOURCES[0]}.csv"]:
        corpus = corpus_of(path.stem)
        yield replace(read_table(path, reported=reported), prior=without(corpus) if corpus in seen else None)


def word_risks(table: StudyTable) -> Iterator[pd.DataFrame]:
    """For each split's candidates: each word's risk, and whether it was missed."""
    rows = [align(*pair) for pair in zip(table.references, table.hypotheses, strict=True)]
    for split in range(SETTINGS.splits):
        model = fit_risk_model(training_for(table, rows, SETTINGS, split))
        candidates = [rows[row] for row in split_rows(len(rows), SETTINGS.seed + split).candidates]
        risks = np.concatenate(model.token_risks([row.reference for row in candidates]))
        expected = model.expected_errors([" ".join(row.reference.written) for row in candidates]).sum()
        columns = {"risk": risks, "missed": token_errors(candidates)[0], "table": table.name}
        yield pd.DataFrame(columns).assign(expected_over_found=expected / sum(r.errors for r in candidates))


def print_calibration(tables: Sequence[StudyTable]) -> None:
    words = pd.concat([frame for table in tables for frame in word_risks(table)], ignore_index=True)
    words["band"] = pd.cut(words["risk"], BANDS)
    print(words.groupby("band").agg(words=("risk", "size"), risk=("risk", "mean"), missed=("missed", "mean")))
    for name, rows in words.groupby("table"):
        gap = (rows["risk"] - rows["missed"]).groupby(rows["band"]).sum().abs().sum() / len(rows)
        auc, ratios = roc_auc_score(rows["missed"], rows["risk"]), rows["expected_over_found"].unique()
        print(f"{name}: calibration error {gap:.3f}, AUC {auc:.3f}, expected over found {ratios.round(2)}")


def print_figures(study: Study) -> None:
    print(study.tables, by_table(study, "wer"), by_table(study, "lift"), wer_cer_correlation(study), sep="\n")
    intact = study.only("table", set(study.tables["table"]) - {CUT_OFF})
    for title, part in (("All tables", study), (f"Without {CUT_OFF}", intact)):
        for rate in LIFTS:
            duels = pd.DataFrame([duel(part, *pair, rate) for pair in DUELS])
            print(f"\n{title}, {rate}", standings(part, rate), duels, sep="\n")
    print("\nThe budgets of the paper's released tables", standings(study.only("budget", [100, 200, 400])))


def main(transcripts: Path, tables: Path) -> None:
    held_out = list(held_out_tables(transcripts, tables))
    with progress_bar() as progress:
        study = run_study(held_out, SETTINGS, cache=score_cache(), progress=progress)
    STUDIES.save(study, RECORDED)
    with pd.option_context("display.width", 300, "display.max_columns", 20, "display.precision", 4):
        print_figures(study)
        print_calibration(held_out)


if __name__ == "__main__":
    typer.run(main)
