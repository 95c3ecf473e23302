"""The CPU time of `stress` with YAMNet on 20 clips, as a ratio to another checkout's within one run.

python -m tests.speed.stress_cpu OTHER_CHECKOUT YAMNET_FILE CLIPS_FOLDER

The two commands run side by side, so that they meet the same load, each with an empty workspace and one
thread. It fails if the ratio is over two thirds.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

CLIPS, MOST = 20, 2 / 3


def start(checkout, clips, model):
    settings = os.environ | {"EARMARK_HOME": mkdtemp(dir=clips.parent), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "core", "stress", clips, "--model", model]
    return subprocess.Popen(command, cwd=checkout, env=settings, stdout=subprocess.DEVNULL)


def cpu_seconds(process):
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, "the command failed"
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    other, model, folder = (Path(each).resolve() for each in sys.argv[1:])
    with TemporaryDirectory() as name:
        (clips := Path(name, "clips")).mkdir()
        for path in sorted(folder.iterdir())[:CLIPS]:
            shutil.copy(path, clips)
        started = [start(checkout, clips, model) for checkout in (Path(__file__).parents[2], other)]
        seconds = list(map(cpu_seconds, started))
    print("{:.1f} s here, {:.1f} s there:".format(*seconds), f"{seconds[0] / seconds[1]:.2f} times")
    sys.exit(seconds[0] > MOST * seconds[1])
