"""Earmark's queries against plain float32 batches, and peak memory as the queries grow.

    python -m tests.speed.queries speed  [--model keyword-wav2vec2] [--audio FILE] [--queries 300]
    python -m tests.speed.queries memory [--model keyword-wav2vec2] [--audio FILE]

Run it on an idle machine. On a GPU it is also the check that the device agrees with the CPU.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from core.api import Clip, load_audio, load_model
from core.ask.asker import Asker
from core.edits.segments import Segments
from core.explain.demos import DEMOS
from core.explain.masks import random_mask
from core.explain.settings import Settings
from core.explain.surrogates import SURROGATES
from core.models.target import target_of

PLAIN_BATCH = 8


def five_seconds_of_speech():
    clip = load_audio(next(demo.audio for demo in DEMOS if demo.model == "keyword"))
    return Clip(np.resize(clip.samples, 5 * clip.rate), clip.rate)


def papers_masks(clip, count):
    segments = Segments.of(len(clip.samples), clip.rate, Settings.segment_seconds)
    return [random_mask(segments, Settings("rf"), index) for index in range(count)]


def plain_logits(model, clip, masks):
    """The network as transformers builds it, in plain float32 batches."""
    batches = (masks[at : at + PLAIN_BATCH] for at in range(0, len(masks), PLAIN_BATCH))
    return np.concatenate(
        [model.run(np.stack([e.render(clip).samples for e in batch]))[:, 0] for batch in batches]
    )


def tuned_logits(model, clip, masks, half):
    return Asker(model).outputs(clip, masks, half=half)


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def speed(options):
    clip = load_audio(options.audio) if options.audio else five_seconds_of_speech()
    model = load_model(options.model)
    queries = papers_masks(clip := model.heard(clip), options.queries)
    # Once each, untimed. Ours decides on its precision here, which a run pays for once.
    whole = Asker(model).logits(clip)
    half, setup = timed(Asker(model).half_agrees, clip, queries[-PLAIN_BATCH:])
    plain, plain_seconds = timed(plain_logits, model, clip, queries)
    tuned, tuned_seconds = timed(tuned_logits, model, clip, queries, half)
    print(f"{options.model} on {model.device}, {clip.seconds:.1f} s, {len(queries)} queries")
    print(f"plain float32 {1000 * plain_seconds / len(queries):8.1f} ms a query")
    print(f"Earmark       {1000 * tuned_seconds / len(queries):8.1f} ms a query (16 bits: {half})")
    print(
        f"ratio         {plain_seconds / tuned_seconds:8.2f}, plus {setup:.1f} s once to choose the precision"
    )
    masks, target = (
        np.stack([query.kept for query in queries]),
        target_of(model.spec, len(whole), int(whole.argmax())),
    )
    for method, fit in SURROGATES.items():
        curves = [
            fit(masks, target.score(each), target.score(whole), 0).importance for each in (plain, tuned)
        ]
        print(f"correlation of importance, {method}: {np.corrcoef(curves)[0, 1]:.4f}")
    if model.device != "cpu":
        os.environ["EARMARK_DEVICE"] = "cpu"
        on_cpu = plain_logits(load_model(options.model), clip, queries[:PLAIN_BATCH])
        print(f"largest difference from the CPU's logits: {np.abs(on_cpu - plain[:PLAIN_BATCH]).max():.2g}")


def memory(options):
    """Each run is `earmark explain` in a process of its own, with an empty workspace."""
    audio, peaks = options.audio or next(demo.audio for demo in DEMOS if demo.model == "keyword"), []
    for queries in (300, 3000):
        command = [
            sys.executable,
            "-m",
            "core",
            "explain",
            audio,
            "--model",
            options.model,
            "--method",
            "rf",
            "--queries",
            str(queries),
        ]
        with tempfile.TemporaryDirectory() as home:
            process = subprocess.Popen([*command, *options.rest], env=os.environ | {"EARMARK_HOME": home})
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        peaks.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        print(f"{queries:5} queries: peak {peaks[-1]:.0f} MB", flush=True)
    print(f"ratio {peaks[1] / peaks[0]:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--model", default="keyword-wav2vec2")
    parser.add_argument("--audio")
    parser.add_argument("--queries", type=int, default=300)
    chosen, chosen.rest = parser.parse_known_args()
    {"speed": speed, "memory": memory}[chosen.what](chosen)
