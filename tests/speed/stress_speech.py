"""Does prioritized stress find more broken words than simple orders do?

    python -m tests.speed.stress_speech CORPORA levels
    python -m tests.speed.stress_speech CORPORA test

`levels` fixes the conditions on ten recordings. `test` compares the orders on 60 others.
Transcripts are cached, so the sweep is paid for once and the orders are replayed on it.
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
from core.report.stress.recognizer import as_lines
from core.stress.order import harshest, spend
from core.stress.speech_result import broken_words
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
SHARE, DRAWS, RESAMPLES = 0.2, 30, 200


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
    return stress(table, recognizer=DEFAULT_RECOGNIZER), table


def replay(result, rows, rng):
    """The distinct broken words that each order finds among these recordings, clean pass included."""
    errors, conditions = result.errors[0], result.conditions
    broken = [
        [set(broken_words(errors.clean[r], errors.edited[r, c])) for c in range(len(conditions))]
        for r in rows
    ]
    seconds = np.array([result.recordings[row].seconds for row in rows])
    whole = np.array([errors.clean[row].missed.count(False) for row in rows])
    budget = seconds.sum() * (SHARE * (len(conditions) + 1) - 1)

    def found(pairs):
        left, words = budget, set()
        for row, column in pairs:
            if seconds[row] <= left:
                left -= seconds[row]
                words |= {(row, word) for word in broken[row][column]}
        return len(words)

    def shuffled(columns):
        pairs = [(row, column) for row in range(len(rows)) for column in columns]
        return [pairs[at] for at in rng.permutation(len(pairs))]

    def spread():
        """Every recording gets a harshest level before any gets a second."""
        columns, order = [rng.permutation(harsh) for _ in rows], rng.permutation(len(rows))
        return [(row, columns[row][turn]) for turn in range(len(harsh)) for row in order]

    words = set()

    def try_pairs(pairs):
        for row, column in pairs:
            new = {(row, word) for word in broken[row][column]} - words
            words.update(new)
            yield len(new)

    spend(conditions, whole, seconds, budget, lambda pairs: list(try_pairs(pairs)))
    harsh = harshest(conditions)
    by_harm = sorted(range(len(conditions)), key=lambda column: -sum(len(each[column]) for each in broken))
    draws = {
        "random pairs": lambda: shuffled(range(len(conditions))),
        "harshest levels": lambda: shuffled(harsh),
        "harshest levels, spread": spread,
        "worst conditions, in hindsight": lambda: [pair for column in by_harm for pair in shuffled([column])],
    }
    counts = {name: np.mean([found(draw()) for _ in range(DRAWS)]) for name, draw in draws.items()}
    return {
        "prioritized": len(words),
        **counts,
        "full sweep": sum(len(set().union(*each)) for each in broken),
    }


def compare_orders(corpora):
    (result, table), rng = sweep(corpora), np.random.default_rng(0)
    print(*as_lines(result), sep="\n")
    count = len(result.recordings)
    found = replay(result, range(count), rng)
    resampled = pd.DataFrame(replay(result, rng.integers(count, size=count), rng) for _ in range(RESAMPLES))
    for name, words in found.items():
        low, high = (resampled["prioritized"] / resampled[name]).quantile([0.025, 0.975])
        print(
            f"{name}: {words:.1f}; prioritized finds {found['prioritized'] / words:.2f} times "
            f"({low:.2f} to {high:.2f})"
        )
    budgeted = stress(table, recognizer=DEFAULT_RECOGNIZER, budget=f"{SHARE:.0%}")
    assert budgeted.errors[0].broken == found["prioritized"], "the replay is not what the command does"


if __name__ == "__main__":
    {"levels": levels, "test": compare_orders}[sys.argv[2]](Path(sys.argv[1]))
