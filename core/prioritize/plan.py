"""From candidate sentences and results to a recording script, in two steps.

`score_sentences` is the slow one. `make_plan` is quick, so pins and the budget can change freely.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..corpora.sentences import ESTIMATED, Sentences, text_keys
from ..corpora.sheet import first_few
from ..errors import EarmarkError
from ..progress import Progress, no_progress
from ..text.align import align
from ..text.normalize import DEFAULT_NORMALIZER, tokenize
from .auto import fit_risk_model
from .cost import Budget, Cost, speech_seconds
from .methods import find_method, fit_aligned
from .ranker import Training
from .selection import order, select
from .variety import vary

_BATCH = 10_000
_LAST_LATIN = "\u024f"


@dataclass(frozen=True)
class Scoring:
    """`overhead` matters only to a varied `auto`, whose choices depend on what each sentence costs."""

    method: str = "auto"
    normalizer: str = DEFAULT_NORMALIZER
    varied: bool = False
    overhead: float = 0.0
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Scores:
    """For each sentence: errors expected from one reading, seconds to say it, and the method's score.

    `scores` is None for plain `auto`, which is expected errors per minute at whatever the cost is.
    """

    expected: np.ndarray
    speech: np.ndarray
    scores: np.ndarray | None = None


@dataclass(frozen=True)
class Choices:
    """`pinned` and `excluded` are ids. `control` sentences are drawn at random, and count in the budget."""

    budget: Budget | None = None
    cost: Cost = field(default_factory=Cost)
    pinned: Collection[str] = ()
    excluded: Collection[str] = ()
    control: int = 0
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Plan:
    """`ranking` is every sentence not excluded, best first, with its `rank`, `score`, `expected_errors`,
    `studio_seconds` and `purpose`: "pinned", "ranked", "control", or "" if it is beyond the budget.
    """

    ranking: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def script(self) -> pd.DataFrame:
        return self.ranking[self.ranking["purpose"] != ""]

    @property
    def minutes(self) -> float:
        return float(self.script["studio_seconds"].sum()) / 60

    @property
    def expected_errors(self) -> float:
        return float(self.script["expected_errors"].sum())

    @property
    def expected_at_random(self) -> float:
        """From the same studio time spent on sentences drawn at random."""
        errors, seconds = self.ranking["expected_errors"].sum(), self.ranking["studio_seconds"].sum()
        return float(60 * self.minutes * errors / seconds)


def not_yet_recorded(texts: Sentences, results: Sentences | None) -> Sentences:
    """The candidates whose text is in no result, whatever its id there."""
    recorded = set(text_keys(results)) if results is not None else set()
    if not recorded:
        return texts
    left = texts.where([key not in recorded for key in text_keys(texts)])
    if not len(left):
        raise EarmarkError(
            f"Every sentence of {texts.name} already has a result, so none is left to rank. Add new "
            "sentences, or rank recorded ones too (--keep-recorded on the command line)."
        )
    return left


def score_sentences(
    texts: Sentences, results: Sentences | None, scoring: Scoring, progress: Progress = no_progress
) -> Scores:
    find_method(scoring.method)
    progress("Learning from the results", 0, 1)
    aligned = [align(*pair, scoring.normalizer) for pair in results.pairs] if results is not None else []
    training = Training(aligned, (), scoring.normalizer, scoring.seed, progress)
    ranker = None if scoring.method == "auto" else fit_aligned(scoring.method, training)
    risk = fit_risk_model(training)
    written = texts.rows["text"].tolist()
    speech, _ = speech_seconds(written, texts.rows["duration"].to_numpy())
    expected = np.zeros(len(written))
    for start in range(0, len(written), _BATCH):
        progress("Scoring sentences", start, len(written))
        expected[start : start + _BATCH] = risk.expected_errors(written[start : start + _BATCH])
    seconds = Cost(scoring.overhead).seconds(speech)
    scores = ranker(written, seconds) if ranker else None
    if scoring.varied:
        progress("Spreading the script over different words", 0, 1)
        scores = vary(60 * expected / seconds if scores is None else scores, written, risk)
    return Scores(expected, speech, scores)


def make_plan(texts: Sentences, scored: Scores, choices: Choices) -> Plan:
    seconds = choices.cost.seconds(scored.speech)
    expected = scored.expected * choices.cost.speakers
    scores = 60 * expected / seconds if scored.scores is None else scored.scores
    pinned, excluded = _positions(texts, choices.pinned), _positions(texts, choices.excluded)
    ranked = order(scores, pinned=pinned, excluded=excluded)
    if not len(ranked):
        raise EarmarkError("Every sentence is excluded. Restore some.")
    # Drawn from all candidates, not from what the ranking leaves: those are the easy ones.
    control = _shuffled(len(texts), excluded, choices.seed)[: choices.control]
    chosen = select(np.r_[control, ranked[~np.isin(ranked, control)]], seconds, choices.budget)
    purpose = np.zeros(len(texts), dtype=int)
    for code, members in enumerate((chosen, pinned, control), 1):
        purpose[np.intersect1d(members, chosen).astype(int)] = code
    rows = _with_durations(texts, scored.speech).assign(
        score=scores,
        expected_errors=expected,
        studio_seconds=seconds,
        purpose=pd.Categorical.from_codes(purpose, ["", "ranked", "pinned", "control"]),
    )
    ranking = rows.iloc[ranked].assign(rank=np.arange(1, len(ranked) + 1))
    return Plan(ranking, _budget_notes(chosen, control, np.setdiff1d(pinned, excluded)))


def draw_seed(texts: Sentences, count: int, *, excluded: Collection[str] = (), seed: int = 0) -> pd.DataFrame:
    """A random script to record before there is anything to learn from."""
    positions = _shuffled(len(texts), _positions(texts, excluded), seed)[:count]
    drawn = texts.where(np.isin(np.arange(len(texts)), positions))
    speech, _ = speech_seconds(drawn.rows["text"].tolist(), drawn.rows["duration"].to_numpy())
    return _with_durations(drawn, speech).assign(purpose="seed")


def cautions(texts: Sentences, results: Sentences | None) -> list[str]:
    """Reasons to trust a ranking less."""
    notes = []
    letters = [letter for letter in "".join(texts.rows["text"].head(_BATCH)) if letter.isalpha()]
    if sum(letter > _LAST_LATIN for letter in letters) > len(letters) / 4:
        notes.append(f"{texts.name} is not in the Latin alphabet. The ranking methods know only English.")
    if results is not None and all(tokenize(said) == tokenize(heard) for said, heard in results.pairs):
        notes.append(
            "The results hold no errors, so they cannot say which words are hard for this recognizer."
        )
    return notes


def require_ids(texts: Sentences, ids: Sequence[str]) -> None:
    if unknown := sorted(set(ids).difference(texts.rows["id"].tolist())):
        raise EarmarkError(f"{texts.name} has no sentence with the id {first_few(list(map(repr, unknown)))}.")


def _with_durations(texts: Sentences, speech: np.ndarray) -> pd.DataFrame:
    return texts.rows.assign(**{ESTIMATED: texts.rows["duration"].isna(), "duration": speech})


def _positions(texts: Sentences, ids: Collection[str]) -> list[int]:
    return np.flatnonzero(texts.rows["id"].isin(list(ids))).tolist()


def _shuffled(count: int, left_out: Sequence[int], seed: int) -> np.ndarray:
    """Leaving one out does not change the order of the others."""
    shuffled = np.random.default_rng([seed, 1]).permutation(count)
    return shuffled[~np.isin(shuffled, left_out)]


def _budget_notes(chosen: np.ndarray, control: np.ndarray, pinned: np.ndarray) -> tuple[str, ...]:
    if not len(chosen):
        return ("The budget is too small for even the first sentence.",)
    if len(control) >= len(chosen):
        return ("The random control sample takes the whole budget.",)
    if unfitted := len(np.setdiff1d(pinned, chosen)):
        return (f"The budget has no room for {unfitted} of the pinned sentences.",)
    return ()
