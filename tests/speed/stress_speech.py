"""Chooses a recognizer's usual levels on ten recordings, and runs the full sweep on 60 others.

python -m tests.speed.stress_speech CORPORA levels
python -m tests.speed.stress_speech CORPORA sweep
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from core.api import stress
from core.ask.asker import Asker, transcripts_folder
from core.audio.clip import Clip
from core.audio.codec import load_audio
from core.edits.effects import EDITS
from core.models.recognizer import DEFAULT_RECOGNIZER, load_recognizer
from core.report.stress.wording import as_lines
from core.text.align import align, pool

STRONGER = "openai/whisper-small"
STILL_UNDERSTOOD = 0.1  # WER above that on the clean recordings
LADDERS = {
    "noise": (20, 15, 10),
    "reverb": (0.2, 0.3, 0.6, 1),
    "phone": (7000, 3400),
    "codec": (16, 12, 8, 6),
    "clipping": (6, 12, 20),
    "speed": (10, 20, 35, 50),
}
LONGEST_SECONDS = 5


def short_librispeech(folder):
    """(id, speaker, path, text), shuffled."""
    rows = []
    for listing in sorted(folder.rglob("*.trans.txt")):
        for name, text in (line.split(" ", 1) for line in listing.read_text().splitlines()):
            for path in listing.parent.glob(f"{name}.*"):
                if soundfile.info(path).duration < LONGEST_SECONDS:
                    rows.append((name, name.split("-")[0], path, text))
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]


def levels(corpora):
    """For each edit, the harshest rung that the stronger recognizer still understands, and the one before."""
    rows, recognizer = short_librispeech(corpora / "librispeech/dev-clean")[:10], load_recognizer(STRONGER)

    def wer(change):
        """Five at a time, with pauses between them, since Whisper's cost is the same for up to 30 s."""
        alignments = []
        for some in (rows[:5], rows[5:]):
            joined = np.concatenate([np.pad(change(load_audio(row[2])).samples, 4000) for row in some])
            heard = Asker(recognizer, transcripts_folder()).answer(Clip(joined, 16_000)).text
            alignments.append(align(" ".join(row[3] for row in some), heard))
        return pool(alignments).wer

    print(f"clean: {(clean := wer(lambda clip: clip)):.1%}", flush=True)
    for name, ladder in LADDERS.items():
        for rung in reversed(range(1, len(ladder))):
            found = wer(lambda clip: EDITS[name](clip, ladder[rung]))  # noqa: B023
            print(f"{name} {ladder[rung]}: {found:.1%}", flush=True)
            if found <= clean + STILL_UNDERSTOOD:
                print(f"  keep {ladder[rung - 1 : rung + 1]}", flush=True)
                break


def sweep(corpora):
    """The full sweep, as the command runs it."""
    rows = short_librispeech(corpora / "librispeech/test-clean")[:60]
    table = pd.DataFrame(rows, columns=["id", "speaker", "audio", "text"])
    print(*as_lines(stress(table, recognizer=DEFAULT_RECOGNIZER)), sep="\n")


if __name__ == "__main__":
    {"levels": levels, "sweep": sweep}[sys.argv[2]](Path(sys.argv[1]))
