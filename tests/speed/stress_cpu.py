"""The CPU time of `stress` with YAMNet on 20 clips, as a ratio to another checkout's within one run.

python -m tests.speed.stress_cpu OTHER_CHECKOUT YAMNET_FILE CLIPS_FOLDER

Each command gets an empty workspace and one thread. A short run first compiles the bytecode that an
installation would have. It fails if the ratio is over two thirds.
"""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

CLIPS, MOST = 20, 2 / 3


def cpu_seconds(checkout, scratch, *arguments):
    settings = {"EARMARK_HOME": mkdtemp(dir=scratch), "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    settings |= {"PYTHONDONTWRITEBYTECODE": "", "OMP_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "core", "stress", *arguments]
    subprocess.run(command, cwd=checkout, env=os.environ | settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    other, model, folder = (Path(each).resolve() for each in sys.argv[1:])
    with TemporaryDirectory() as name:
        (clips := Path(name, "clips")).mkdir()
        copies = [shutil.copy(path, clips) for path in sorted(folder.iterdir())[:CLIPS]]
        seconds = []
        for checkout in (Path(__file__).parents[2], other):
            cpu_seconds(checkout, clips.parent, copies[0], "--model", model)
            seconds.append(cpu_seconds(checkout, clips.parent, clips, "--model", model))
    print("{:.1f} s here, {:.1f} s there:".format(*seconds), f"{seconds[0] / seconds[1]:.2f} times")
    sys.exit(seconds[0] > MOST * seconds[1])
