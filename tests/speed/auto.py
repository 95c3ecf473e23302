"""`auto` against the paper's recipe, on wav2vec2, in CPU time: `python -m tests.speed.auto`."""

import argparse
import time
from dataclasses import replace

import numpy as np

from core.api import Clip, load_model
from core.corpora.local import RATE
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.explain.surrogates import fit_forest

from .queries import five_seconds_of_speech, papers_masks, plain_logits

TIMED_QUERIES = 16


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def speed(options):
    clip, model, paper = five_seconds_of_speech(), load_model(options.model), Settings("rf")
    explain_clip(Clip(clip.samples[: RATE // 2], RATE), model, Settings(queries=20))  # sets up the kernels
    result, ours = timed(explain_clip, clip, model, Settings())
    plain, in_32_bits = timed(explain_clip, clip, replace(model, half_forward=None), Settings())
    queries = papers_masks(clip, paper.queries)
    _, querying = timed(plain_logits, model, clip, queries[:TIMED_QUERIES])
    masks = np.stack([query.kept for query in queries])
    _, fitting = timed(fit_forest, masks, masks @ result.importance[: masks.shape[1]], 0.0, 0)
    theirs = querying * paper.queries / TIMED_QUERIES + fitting
    print(f"auto: {ours:.1f} s, {result.passes} passes, the choice of precision included")
    print(f"auto in float32: {in_32_bits:.1f} s, {plain.passes} passes")
    print(f"the paper's recipe: {theirs:.0f} s, scaled from {TIMED_QUERIES} queries in {querying:.1f} s")
    print(f"ratio {theirs / ours:.1f}, and {theirs / in_32_bits:.1f} in float32")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="keyword-wav2vec2")
    speed(parser.parse_args())
