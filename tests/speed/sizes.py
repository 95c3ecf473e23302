"""Time and peak memory at a usual size and at ten times it: `python -m tests.speed.sizes`. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from core.prioritize import example
from core.storage.workspace import ASSETS


def recording(path, minutes):
    samples, rate = soundfile.read(ASSETS / "clips" / "drums-3.flac")
    soundfile.write(path, np.resize(samples, 60 * minutes * rate), rate, format="WAV")


def table(path, rows):
    """The example's sentences, each made distinct by two more of its words."""
    results, rng = (
        pd.read_csv(example.RESULTS, dtype=str).sample(rows, replace=True, random_state=0),
        np.random.default_rng(0),
    )
    words = " ".join(results["reference"][:500]).split()
    tails = [f" {first} {second}" for first, second in rng.choice(words, (rows, 2))]
    (results[["reference", "hypothesis"]].fillna("") + np.c_[tails, tails]).to_csv(path, index=False)


CASES = [
    ("explain FILE --model drums", recording, "minutes", (3, 30)),
    ("rank FILE --budget 1h", table, "sentences", (100_000, 1_000_000)),
    ("wer FILE", table, "rows", (10_000, 100_000)),
]

if __name__ == "__main__":
    for command, make, unit, sizes in CASES:
        for size in sizes:
            with tempfile.TemporaryDirectory() as home:
                path = Path(home, "input.wav" if make is recording else "input.csv")
                with ProcessPoolExecutor(1) as apart:  # a child inherits its parent's peak memory
                    apart.submit(make, path, size).result()
                words, started = command.replace("FILE", str(path)).split(), time.perf_counter()
                quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"EARMARK_HOME": home}}
                _, status, usage = os.wait4(
                    subprocess.Popen([sys.executable, "-m", "core", *words], **quiet).pid, 0
                )
                took = (
                    f"{time.perf_counter() - started:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU)"
                )
                print(
                    f"{words[0]}, {size:,} {unit}: {took}, {usage.ru_maxrss / 1000:.0f} MB, exit {status}",
                    flush=True,
                )
