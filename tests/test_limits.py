"""Past a limit, a command refuses before it decodes or allocates: it has too little memory to do either."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CAPPED = """
import resource, sys
import core.cli.main, core.explain.explainer, core.models.loading, core.prioritize.plan
used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (used * 1024 + 400_000_000,) * 2)
for line in sys.stdin:
    try:
        core.cli.main.main(line.split())
    except SystemExit as stop:
        print("exit", stop.code, file=sys.stderr)
"""


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def silent_wav(path, seconds, rate):
    size = 2 * rate * seconds
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    head = b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", size)
    sparse(path, len(head) + size, head)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_each_limit_is_named_under_a_memory_cap(tmp_path):
    silent_wav(tmp_path / "long.wav", 3 * 3600, 48_000)
    silent_wav(tmp_path / "dense.wav", 1800, 384_000)
    silent_wav(tmp_path / "clip.wav", 60, 16_000)
    sparse(tmp_path / "huge.txt", 2 * 10**9)
    (tmp_path / "many.txt").write_bytes(b"a b\n" * 20_000_000)
    (tmp_path / "wide.txt").write_text("word " * 30_000)
    expected = {
        "explain long.wav --model drums": "limit of 60 minutes",
        "explain dense.wav --model drums": "the limit is 9 minutes",
        "explain clip.wav --model drums --queries 1000000": "from 20 to 100,000",
        "explain clip.wav --model drums --method rf --queries 99999 --segment-seconds .01": "over the limit",
        "explain clip.wav --model drums --truth huge.txt": "100 MB",
        "rank huge.txt": "limit of 1 GB",
        "rank many.txt": "limit of 1,000,000 rows",
        "rank wide.txt": "limit of 100,000 characters",
    }
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r}){CAPPED}"]
    run = subprocess.run(command, input="\n".join(expected), cwd=tmp_path, capture_output=True, text=True)
    answers = run.stderr.split("exit 2\n")
    assert answers.pop() == "", run.stderr
    for answer, message in zip(answers, expected.values(), strict=True):
        assert message in answer
