"""What a table of results says: error rates, missed words, confusions, and the better of two recognizers.

Rates are pooled. Intervals are 95% bootstrap intervals over sentences.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import jiwer
import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences, text_keys
from ..errors import EarmarkError
from ..text.align import Alignment, ErrorRates, align, pool
from ..text.normalize import DEFAULT_NORMALIZER

_NOT_GROUPS = ("id", "text", "hypothesis", "duration", "audio", "offset", "rank", "score", "expected_errors")
_SAMPLED_ROWS = 1000
# Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_RESAMPLES = 1000
_FEWEST_FOR_INTERVAL = 5


@dataclass(frozen=True, eq=False)
class Findings:
    results: Sentences
    alignments: list[Alignment]

    @cached_property
    def rates(self) -> ErrorRates:
        return pool(self.alignments)

    @cached_property
    def raw_wer(self) -> float:
        """With no normalizer, so that case and punctuation count."""
        references, hypotheses = zip(*self.results.pairs, strict=True)
        return jiwer.wer(list(references), list(hypotheses))

    @cached_property
    def counts(self) -> np.ndarray:
        """(rows, 2): each row's word errors and reference words."""
        return np.array([(row.errors, row.words) for row in self.alignments])

    @cached_property
    def cautions(self) -> list[str]:
        text = "".join(self.results.rows["text"].head(_SAMPLED_ROWS))
        if len(_UNSPACED_LETTER.findall(text)) <= len(text) / 4:
            return []
        return [
            f"{self.results.name} is in a script without spaces between words, so a whole phrase counts as "
            "one word. Go by the character error rate."
        ]

    @cached_property
    def missed_words(self) -> pd.DataFrame:
        """Each missed `word`, how often it was `missed` and how often `said`, most missed first."""
        said = Counter(token for row in self.alignments for token in row.reference.tokens)
        steps = (step for row in self.alignments for step in row.steps)
        missed = Counter(step.reference for step in steps if step.kind in ("substitute", "delete"))
        rows = sorted(
            ((word, n, said[word]) for word, n in missed.items()), key=lambda r: (-r[1], r[2], r[0])
        )
        return pd.DataFrame(rows, columns=["word", "missed", "said"])

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """Each run of errors as what was `said` and `heard` (either may be ""), and its `count`."""
        counts = Counter(
            pair for row in self.alignments for pair in said_and_heard(row) if pair[0] != pair[1]
        )
        rows = [(*pair, count) for pair, count in counts.most_common()]
        return pd.DataFrame(rows, columns=["said", "heard", "count"])


@dataclass(frozen=True)
class Comparison:
    """Two recognizers on the `sentences` that both transcribed. `difference` is second minus first."""

    sentences: int
    unmatched: int
    first_wer: float
    second_wer: float
    difference: float
    low: float | None
    high: float | None
    first_better: int
    second_better: int


def examine(results: Sentences, normalizer: str = DEFAULT_NORMALIZER) -> Findings:
    findings = Findings(results, [align(*pair, normalizer) for pair in results.pairs])
    if not findings.rates.words:
        raise EarmarkError(f"The references in {results.name} hold no words, so there is no error rate.")
    return findings


def said_and_heard(alignment: Alignment) -> Iterator[tuple[str, str]]:
    """Each right word alone, and each run of errors whole: inside a run, which word meets which is chance."""
    for is_right, steps in groupby(alignment.steps, lambda step: step.kind == "equal"):
        pairs = [(step.reference, step.hypothesis) for step in steps]
        if is_right:
            yield from pairs
        else:
            said, heard = (" ".join(filter(None, side)) for side in zip(*pairs, strict=True))
            yield said, heard


def group_columns(sentences: Sentences, *, most: float = math.inf) -> list[str]:
    """The columns that split the rows into groups, the speaker first."""
    rows = sentences.rows
    names = [name for name in rows if name not in _NOT_GROUPS and 1 < rows[name].nunique() <= most]
    return sorted(names, key=lambda name: name != "speaker")


def wer_by(findings: Findings, column: str, *, seed: int = 0) -> pd.DataFrame:
    """`group`, `sentences`, `words`, `wer`, `low` and `high`, worst first. Letter case is ignored."""
    rows = findings.results.rows
    named = {name.casefold(): name for name in rows} | {name: name for name in rows}
    if not (found := named.get(column) or named.get(column.casefold())):
        raise EarmarkError(f"{findings.results.name} has no column {column!r}. It has: {', '.join(rows)}.")
    values = rows[found].fillna("").astype(str)
    groups = []
    for members in values.groupby(values.str.casefold()).indices.values():
        errors, words = findings.counts[members].T
        rate = errors.sum() / words.sum() if words.any() else None
        groups.append((values[members[0]], len(members), words.sum(), rate, *_interval(errors, words, seed)))
    table = pd.DataFrame(groups, columns=["group", "sentences", "words", "wer", "low", "high"])
    table = table.astype(dict.fromkeys(["wer", "low", "high"], float))
    return table.sort_values("wer", ascending=False, kind="stable", ignore_index=True)


def compare(first: Findings, second: Findings, *, seed: int = 0) -> Comparison:
    ours, theirs = _match_rows(first.results, second.results)
    errors, words = first.counts[ours].T
    if not words.any():
        raise EarmarkError(
            f"{first.results.name} and {second.results.name} have no sentence in common. "
            "Rows are paired by their reference, and by id and speaker where both tables have them."
        )
    other = second.counts[theirs, 0]
    low, high = _interval(other - errors, words, seed)
    return Comparison(
        sentences=len(ours),
        unmatched=len(first.results) + len(second.results) - 2 * len(ours),
        first_wer=float(errors.sum() / words.sum()),
        second_wer=float(other.sum() / words.sum()),
        difference=float((other - errors).sum() / words.sum()),
        low=low,
        high=high,
        first_better=int((errors < other).sum()),
        second_better=int((errors > other).sum()),
    )


def _match_rows(first: Sentences, second: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """The positions, in each table, of the readings that both hold."""
    shared = [] if first.numbered or second.numbered else ["id"]
    shared += ["speaker"] if "speaker" in first.rows and "speaker" in second.rows else []
    sides = []
    for table in (first, second):
        keys = table.rows[shared].assign(key=text_keys(table))
        sides.append(keys.assign(repeat=keys.groupby([*shared, "key"]).cumcount()).reset_index())
    pairs = sides[0].merge(sides[1], on=[*shared, "key", "repeat"])
    return pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()


def _interval(errors: np.ndarray, words: np.ndarray, seed: int) -> tuple[float | None, float | None]:
    if np.count_nonzero(words) < _FEWEST_FOR_INTERVAL:
        return None, None
    # Rows with the same counts are interchangeable, so a resample costs the same for any size of table.
    kinds, repeats = np.unique(np.c_[errors, words], axis=0, return_counts=True)
    totals = np.random.default_rng(seed).multinomial(len(words), repeats / len(words), _RESAMPLES) @ kinds
    low, high = np.percentile(totals[:, 0] / np.maximum(totals[:, 1], 1), [2.5, 97.5])
    return float(low), float(high)
