"""Dask's overhead on a benchmark: `python -m tests.speed.cluster CORPORA`. It needs an idle machine.

The whole command is timed from an empty workspace: in one process, then on two workers of one thread.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.jobs.clusters import running_cluster


def timed(corpora, *options):
    command = [
        "benchmark",
        "speech",
        "--data",
        corpora,
        "--clips",
        "8",
        "--queries",
        "600",
        "--json",
        *options,
    ]
    with tempfile.TemporaryDirectory() as home:
        started = time.perf_counter()
        said = subprocess.check_output(
            [sys.executable, "-m", "core", *command], env=os.environ | {"EARMARK_HOME": home}
        )
    return time.perf_counter() - started, [row["auc"] for row in json.loads(said)["results"]]


if __name__ == "__main__":
    here, ours = timed(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
        there, theirs = timed(sys.argv[1], "--scheduler", cluster.address)
    print(f"in-process {here:.0f} s, on the cluster {there:.0f} s: {there / here - 1:+.1%}")
    print(
        f"largest difference in a mean AUC: {max(abs(a - b) for a, b in zip(ours, theirs, strict=True)):.4f}"
    )
