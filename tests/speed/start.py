"""A whole `explain` command beside a bare script: `python -m tests.speed.start YAMNET.tflite CLIP`.

The script reads the clip and makes 50 passes through the runtime. Each runs three times.
"""

import os
import subprocess
import sys
import tempfile

import numpy as np

BARE = """
import sys
import numpy as np, soundfile, soxr
from ai_edge_litert.interpreter import Interpreter
samples, rate = soundfile.read(sys.argv[2], dtype="float32")
samples = np.pad(soxr.resample(samples, rate, 16000), (0, 7680))
network = Interpreter(sys.argv[1], num_threads=1)
network.allocate_tensors()
taken, given = network.get_input_details()[0]["index"], network.get_output_details()[0]["index"]
for _ in range(50):
    for start in range(0, len(samples) - 15600 + 1, 7680):
        network.set_tensor(taken, samples[start : start + 15600])
        network.invoke()
        network.get_tensor(given)
"""


def cost(*arguments):
    """Seconds of CPU, and peak megabytes."""
    with tempfile.TemporaryDirectory() as home:
        settings = os.environ | {"EARMARK_HOME": home, "OMP_NUM_THREADS": "1"}
        process = subprocess.Popen([sys.executable, *arguments], env=settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    model, clip = sys.argv[1:]
    runs = [
        (cost("-c", BARE, model, clip), cost("-m", "core", "explain", clip, "--model", model))
        for _ in range(3)
    ]
    bare, ours = np.median(runs, axis=0)
    print(f"bare {bare[0]:.2f} s; Earmark {ours[0]:.2f} s, {ours[1]:.0f} MB; ratio {ours[0] / bare[0]:.2f}")
