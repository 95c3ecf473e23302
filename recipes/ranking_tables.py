"""The recorded tables behind the ranking figures, each cut into a reported sample and the rest."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from core.prioritize.study.design import StudyTable

SAMPLE = 1130  # about one L2-ARCTIC speaker, as in the paper

# Many AfriSpeech speakers read punctuation aloud. These are its names, and their usual misspellings.
_SPOKEN_PUNCTUATION = re.compile(
    r"\b(f(?:[ou]+l*|or|ll?)[ -]?s?t[oa]\w*|\w*stop|\w?usto|full|[ck]omm?(?:a|ar|er)"
    r"|(?:semi[ -]?)?colon|hyphen|dash|slash"
    r"|(?:question|exclamation) mark|(?:open|close|closed) (?:brackets?|parenthesis)|(?:next|new) line)\b",
    re.IGNORECASE,
)


def read_table(path: Path, *, reported: bool = True) -> StudyTable:
    """The same random 1,130 sentences for each recognizer of a corpus, or all the others."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False).sort_values("id")
    chosen = np.random.default_rng(0).permutation(len(frame)) < SAMPLE
    frame = frame[chosen == reported]
    references, hypotheses = frame["reference"].tolist(), frame["hypothesis"].tolist()
    if path.name.startswith("afrispeech"):
        hypotheses = list(map(without_spoken_punctuation, references, hypotheses))
    durations = frame["duration"].astype(float).tolist() if "duration" in frame else None
    return StudyTable(path.stem, references, hypotheses, durations)


def without_spoken_punctuation(reference: str, hypothesis: str) -> str:
    """A name stays where the reference has it too, as in "a full recovery" or "the colon"."""
    written = " " + " ".join(re.findall(r"\w+", reference.lower())) + " "

    def keep(found: re.Match[str]) -> str:
        words = re.findall(r"\w+", found[0].lower())
        return found[0] if f" {' '.join(words)} " in written else ""

    return _SPOKEN_PUNCTUATION.sub(keep, hypothesis)
