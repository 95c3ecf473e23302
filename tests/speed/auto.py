"""`auto`'s figures, beyond the benchmark's.

python -m tests.speed.auto speed            against the paper's recipe, on wav2vec2; needs an idle machine
python -m tests.speed.auto reruns CORPORA   its stability figure against real reruns
"""

import argparse
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from core.explain.fills import Masker

from core.api import Clip, explain, load_model
from core.corpora.local import RATE
from core.explain.explainer import explain_clip
from core.explain.masks import planned_queries
from core.explain.settings import Settings
from core.explain.surrogates import fit_forest

from .queries import five_seconds_of_speech, plain_logits, timed
from .validation import TASKS, benchmark_subjects

TIMED_QUERIES = 32


def speed(options):
    clip, model, paper = five_seconds_of_speech(), load_model(options.model), Settings("rf")
    explain_clip(Clip(clip.samples[: RATE // 2], RATE), model, Settings(queries=20))  # sets up the kernels
    result, ours = timed(explain_clip, clip, model, Settings())
    plain, in_32_bits = timed(explain_clip, clip, replace(model, half_forward=None), Settings())
    queries = planned_queries(len(result.segments), paper)[-paper.queries :]
    _, querying = timed(plain_logits, model, Masker(clip, result.segments), queries[:TIMED_QUERIES])
    masks = np.stack([query.kept for query in queries])
    _, fitting = timed(fit_forest, masks, masks @ result.importance, 0.0, 0)
    theirs = querying * paper.queries / TIMED_QUERIES + fitting
    print(f"auto: {ours:.1f} s, {result.passes} passes, the choice of precision included")
    print(f"auto in float32: {in_32_bits:.1f} s, {plain.passes} passes")
    print(f"the paper's recipe: {theirs:.0f} s, scaled from {TIMED_QUERIES} queries in {querying:.1f} s")
    print(f"ratio {theirs / ours:.1f}, and {theirs / in_32_bits:.1f} in float32")


def reruns(options):
    rows = []
    for task in TASKS:
        for subject, first in islice(benchmark_subjects(task, options.corpora), options.clips):
            again = explain(subject.clip, subject.model, target=subject.target.index, seed=1)
            rows.append((task, first.trust.stability, np.corrcoef(first.importance, again.importance)[0, 1]))
    table = pd.DataFrame(rows, columns=["task", "stability", "rerun"])
    print(table.groupby("task").mean().round(3), table.describe().round(3), sep="\n")
    print(f"reruns no more than 0.05 below the figure: {(table.rerun >= table.stability - 0.05).mean():.0%}")
    print(f"rank correlation of the two: {table.stability.corr(table.rerun, method='spearman'):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "reruns"])
    parser.add_argument("corpora", nargs="?")
    parser.add_argument("--model", default="keyword-wav2vec2", help="for speed")
    parser.add_argument("--clips", type=int, default=6, help="of each task, for reruns")
    chosen = parser.parse_args()
    {"speed": speed, "reruns": reruns}[chosen.what](chosen)
