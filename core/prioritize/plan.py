"""From candidate sentences and results to a recording script, in two steps.

`score_sentences` is the slow one. `make_plan` is quick, so pins and the budget can change freely.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..corpora.sentences import ESTIMATED, Sentences, text_keys
from ..corpora.sheet import first_few
from ..errors import EarmarkError
from ..progress import Progress, no_progress
from ..text.align import align
from ..text.normalize import tokenize
from .auto import RiskModel
from .cost import Budget, Cost, speech_seconds
from .methods import fit_aligned
from .ranker import Training
from .selection import order, select
from .variety import vary

_BATCH = 10_000
_LAST_LATIN = "\u024f"


@dataclass(frozen=True, eq=False)
class Scores:
    """For each sentence: errors expected from one reading, seconds to say it, and the method's score.

    `scores` is None for `auto`, which is expected errors per minute at whatever the cost is.
    """

    expected: np.ndarray
    speech: np.ndarray
    scores: np.ndarray | None = None

    def at_cost(self, cost: Cost) -> np.ndarray:
        if self.scores is not None:
            return self.scores
        return 60 * self.expected * cost.speakers / cost.seconds(self.speech)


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

    @cached_property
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
            "sentences, or rank recorded ones too (under Settings, or --keep-recorded on the command line)."
        )
    return left


def training_on(
    results: Sentences | None, normalizer: str, seed: int = 0, progress: Progress = no_progress
) -> Training:
    progress("Learning from the results", 0, 1)
    aligned = [align(*pair, normalizer) for pair in results.pairs] if results is not None else []
    return Training(aligned, (), normalizer, seed, progress)


def score_sentences(texts: Sentences, method: str, training: Training, risk: RiskModel) -> Scores:
    """`risk` gives the expected errors, whichever method ranks."""
    ranker = None if method == "auto" else fit_aligned(method, training)
    written = texts.rows["text"].tolist()
    speech, _ = speech_seconds(written, texts.rows["duration"].to_numpy())
    expected = np.zeros(len(written))
    for start in range(0, len(written), _BATCH):
        training.progress("Scoring sentences", start, len(written))
        expected[start : start + _BATCH] = risk.expected_errors(written[start : start + _BATCH])
    return Scores(expected, speech, ranker(written, speech) if ranker else None)


def avoid_repeats(texts: Sentences, scored: Scores, risk: RiskModel, choices: Choices) -> Scores:
    """Lowers each sentence by what the pinned and the better ones already test. The budget plays no part."""
    varied = vary(
        scored.at_cost(choices.cost),
        texts.rows["text"].tolist(),
        risk,
        pinned=_positions(texts, choices.pinned),
        excluded=_positions(texts, choices.excluded),
    )
    return replace(scored, scores=varied)


def make_plan(texts: Sentences, scored: Scores, choices: Choices, *, shuffled: bool = False) -> Plan:
    """If the scores are `shuffled`, the script is a fair sample, and its purpose is "seed", not "ranked"."""
    seconds, scores = choices.cost.seconds(scored.speech), scored.at_cost(choices.cost)
    pinned, excluded = _positions(texts, choices.pinned), _positions(texts, choices.excluded)
    ranked = order(scores, pinned=pinned, excluded=excluded)
    if not len(ranked):
        raise EarmarkError("Every sentence is excluded. Restore some.")
    # Drawn from all candidates, not from what the ranking leaves: those are the easy ones.
    control = _shuffled(len(texts), excluded, choices.seed)[: choices.control]
    chosen = select(np.r_[control, ranked[~np.isin(ranked, control)]], seconds, choices.budget)
    purpose = np.zeros(len(texts), dtype=int)
    for code, members in enumerate((chosen, np.array(pinned), control), 1):
        purpose[np.intersect1d(members, chosen).astype(int)] = code
    rows = _with_durations(texts, scored.speech).assign(
        score=scores,
        expected_errors=scored.expected * choices.cost.speakers,
        studio_seconds=seconds,
        purpose=pd.Categorical.from_codes(
            purpose, ["", "seed" if shuffled else "ranked", "pinned", "control"]
        ),
    )
    ranking = rows.iloc[ranked].assign(rank=np.arange(1, len(ranked) + 1))
    return Plan(ranking, _budget_notes(chosen, control, np.setdiff1d(pinned, excluded)))


def draw_seed(texts: Sentences, count: int, *, excluded: Collection[str] = (), seed: int = 0) -> pd.DataFrame:
    """A random script to record before there is anything to learn from."""
    positions = _shuffled(len(texts), _positions(texts, excluded), seed)[:count]
    drawn = texts.where(np.isin(np.arange(len(texts)), positions))
    speech, _ = speech_seconds(drawn.rows["text"].tolist(), drawn.rows["duration"].to_numpy())
    return _with_durations(drawn, speech).assign(purpose="seed")


def cautions(texts: Sentences, results: Sentences | None, normalizer: str) -> list[str]:
    """Reasons to trust a ranking less."""
    notes = []
    letters = [letter for letter in "".join(texts.rows["text"].head(_BATCH)) if letter.isalpha()]
    if sum(letter > _LAST_LATIN for letter in letters) > len(letters) / 4:
        notes.append(f"{texts.name} is not in the Latin alphabet. The ranking methods know only English.")
    if repeats := len(texts) - len(set(text_keys(texts))):
        notes.append(
            f"Sentences in {texts.name} that repeat an earlier one: {repeats:,}. Every copy is ranked, and "
            "Avoid repeats (--varied) moves the copies down."
        )
    words = partial(tokenize, normalizer=normalizer)
    if results is not None and all(words(said) == words(heard) for said, heard in results.pairs):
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
