"""What a table of results says: error rates, missed words, confusions, and the better of two recognizers.

Rates are pooled. Intervals are 95% bootstrap intervals over readings.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby

import jiwer
import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..requests import Context
from ..stats import ratio_interval
from ..storage.documents import ResultKind
from ..storage.files import digest_of
from ..text.align import Alignment, ErrorRates, align, pool
from ..text.language import fitting_normalizer, is_unspaced
from ..text.language_codes import UNKNOWN_LANGUAGE
from ..text.normalize import DEFAULT_NORMALIZER, counts_characters
from .readings import pair_readings
from .sources import Source, store_if_possible

_NOT_GROUPS = ("id", "text", "hypothesis", "duration", "audio", "offset", "rank", "score", "expected_errors")
_MOST_LISTED = 100


@dataclass(frozen=True, eq=False)
class ErrorAnalysis:
    results: Sentences
    normalizer: str = DEFAULT_NORMALIZER

    @cached_property
    def alignments(self) -> list[Alignment]:
        return [align(*pair, self.normalizer) for pair in self.results.pairs]

    def with_columns_of(self, results: Sentences) -> "ErrorAnalysis":
        """The same readings with other columns, without aligning them again."""
        analysis = ErrorAnalysis(results, self.normalizer)
        vars(analysis)["alignments"] = self.alignments
        return analysis

    @cached_property
    def rates(self) -> ErrorRates:
        return pool(self.alignments)

    @property
    def wer(self) -> float:
        if self.rates.wer is None:
            raise EarmarkError(
                f"The references in {self.results.name} hold no words, so there is no error rate."
            )
        return self.rates.wer

    @cached_property
    def raw_wer(self) -> float:
        """The WER with no normalizer, so that case and punctuation count."""
        references, hypotheses = zip(*self.results.pairs, strict=True)
        return jiwer.wer(list(references), list(hypotheses))

    @cached_property
    def counts(self) -> np.ndarray:
        """Each row's word errors and reference words, of shape (rows, 2)."""
        return np.array([(row.errors, row.words) for row in self.alignments])

    @cached_property
    def cautions(self) -> list[str]:
        name = self.results.name
        if counts_characters(self.normalizer):
            return ["This language puts no spaces between words, so each character counts as a word."]
        if is_unspaced(self.results.values("text")):
            return [
                f"{name} is in a script without spaces between words, so a whole phrase counts as one word. "
                "Go by the character error rate, or name its language (--language)."
            ]
        if self.normalizer == UNKNOWN_LANGUAGE:
            return [
                f"The text of {name} does not look English, so it is scored by neutral rules, in which "
                "accents count and numbers stay as written. Name its language (--language)."
            ]
        return []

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


def analyse(results: Sentences, normalizer: str) -> ErrorAnalysis:
    """The errors in some results, by neutral rules if English ones would be wrong for them."""
    return ErrorAnalysis(results, fitting_normalizer(results.values("text"), normalizer))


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


@dataclass(frozen=True, eq=False)
class WerReport:
    """Error rates as fractions. `groups` is `wer_by` the column `by`, and `comparison` is with `against`."""

    name: str
    wer: float
    cer: float
    raw_wer: float
    sentences: int
    normalizer: str
    counts: ErrorRates = field(repr=False)
    missed_words: pd.DataFrame = field(repr=False)
    confusions: pd.DataFrame = field(repr=False)
    by: str = field(default="", repr=False)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    against: str = field(default="", repr=False)
    comparison: Comparison | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        tables = [each.to_csv() for each in (self.missed_words, self.confusions, self.groups)]
        return digest_of([self.title, asdict(self.counts), tables, repr(self.comparison)])

    @property
    def title(self) -> str:
        parts = {
            f"WER {self.wer:.1%} in {self.name}": True,
            f"by {self.by}": self.by,
            f"against {self.against}": self.against,
            f"normalizer {self.normalizer}": self.normalizer != DEFAULT_NORMALIZER,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


WER_REPORTS = ResultKind("wer", 1, WerReport, heading="Error rate", folder="wer")


@dataclass(frozen=True)
class WerRequest:
    """Measures error rates, perhaps `by` a column or `against` another recognizer's results."""

    results: Source
    by: str | None = None
    against: Source | None = None
    normalizer: str = DEFAULT_NORMALIZER
    seed: int = 0

    def run(self, context: Context) -> WerReport:
        report = self.report(*self.read())
        return replace(report, warnings=report.warnings + store_if_possible(WER_REPORTS, report, context))

    def read(self) -> tuple[ErrorAnalysis, ErrorAnalysis | None]:
        first = analyse(self.results.read_results(), self.normalizer)
        return first, ErrorAnalysis(self.against.read_results(), first.normalizer) if self.against else None

    def report(self, first: ErrorAnalysis, second: ErrorAnalysis | None) -> WerReport:
        return WerReport(
            first.results.name,
            first.wer,
            first.rates.cer or 0.0,
            first.raw_wer,
            len(first.results),
            first.normalizer,
            first.rates,
            first.missed_words.head(_MOST_LISTED),
            first.confusions.head(_MOST_LISTED),
            self.by or "",
            wer_by(first, self.by, second, seed=self.seed) if self.by else pd.DataFrame(),
            second.results.name if second else "",
            compare(first, second, seed=self.seed) if second else None,
            (*first.results.notes, *first.cautions, *(second.results.notes if second else ())),
        )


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


def wer_by(
    analysis: ErrorAnalysis, column: str, second: ErrorAnalysis | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Each `group`, whatever its case, with its `sentences`, `words`, `wer`, `low` and `high`, worst first.

    With a `second` recognizer, also `first_wer` and `second_wer`, on the `shared` readings of the group.
    """
    results, theirs = analysis.results, np.full(len(analysis.results), np.nan)
    values = results.rows[results.column_named(column)].fillna("").astype(str)
    if second:
        here, there = pair_readings(results, second.results)
        theirs[here] = second.counts[there, 0]
    groups = []
    for members in values.groupby(values.str.casefold()).indices.values():
        errors, words = analysis.counts[members].T
        low, high = ratio_interval(errors, words, seed=seed) or (np.nan, np.nan)
        group = {"group": values[members[0]], "sentences": len(members), "words": words.sum()}
        group |= {"wer": _rate(errors, words), "low": low, "high": high}
        if second:
            shared = ~np.isnan(theirs[members])
            group |= {"shared": shared.sum(), "first_wer": _rate(errors[shared], words[shared])}
            group |= {"second_wer": _rate(theirs[members][shared], words[shared])}
        groups.append(group)
    return pd.DataFrame(groups).sort_values("wer", ascending=False, kind="stable", ignore_index=True)


def compare(first: ErrorAnalysis, second: ErrorAnalysis, *, seed: int = 0) -> Comparison:
    ours, theirs = pair_readings(first.results, second.results)
    errors, words = first.counts[ours].T
    if not words.any():
        raise EarmarkError(
            f"{first.results.name} and {second.results.name} have no sentence in common. Rows are paired by "
            "their reference, id and speaker. Where several people read a sentence, name them in both."
        )
    other = second.counts[theirs, 0]
    low, high = ratio_interval(other - errors, words, seed=seed) or (None, None)
    return Comparison(
        sentences=len(ours),
        unmatched=len(first.results) + len(second.results) - 2 * len(ours),
        first_wer=_rate(errors, words),
        second_wer=_rate(other, words),
        difference=_rate(other - errors, words),
        low=low,
        high=high,
        first_better=int((errors < other).sum()),
        second_better=int((errors > other).sum()),
    )


def _rate(errors: np.ndarray, words: np.ndarray) -> float:
    return float(errors.sum() / words.sum()) if words.any() else math.nan
