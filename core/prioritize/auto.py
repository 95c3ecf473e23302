"""`auto`: a calibrated risk for each word, from a prior and the user's results.

Results move the prior's weights only as far as their evidence goes, so ten sentences change little more than
the overall level, and ten thousand decide everything.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import expit

from ..text.normalize import Words, split_words
from .features import token_features
from .prior import Prior, load_prior, token_errors
from .ranker import Ranker, Training
from .reasons import explain_risk
from .regression import LOGISTIC, POISSON, fit_offsets, fit_weights

# How far one recognizer and accent are expected to lie from the prior, as standard deviations in log-odds.
_LEVEL_SPREAD = 1.5
_FEATURE_SPREAD = 0.1
_GROUP_SPREADS = {"phoneme": 0.03, "late": 0.25}
_WORD_SPREAD = 0.6
_INSERTION_WEIGHT = 0.5  # insertions come in bursts, so each is worth less than a Poisson count
_BATCH = 2000  # sentences whose features are held at once


@dataclass(frozen=True)
class WordRisk:
    """A word as the user wrote it, the chance that it is misrecognized, and why, in plain text."""

    word: str
    risk: float
    reason: str


@dataclass(frozen=True, eq=False)
class RiskModel:
    """`missed` and `inserted` are the prior's weights after the results. The mappings are by token."""

    normalizer: str
    prior: Prior
    missed: np.ndarray
    inserted: np.ndarray
    offsets: Mapping[str, float]
    records: Mapping[str, tuple[int, int]]

    def token_risks(self, sentences: Sequence[Words]) -> list[np.ndarray]:
        """For each sentence, each token's chance of being substituted or deleted."""
        return [risks for risks, _ in self._predict(sentences)]

    def expected_errors(self, texts: Sequence[str]) -> np.ndarray:
        """Word errors expected from one reading of each text, insertions included."""
        expected: list[float] = []
        for start in range(0, len(texts), _BATCH):
            sentences = [split_words(text, self.normalizer) for text in texts[start : start + _BATCH]]
            expected += (risks.sum() + insertions.sum() for risks, insertions in self._predict(sentences))
        return np.array(expected, dtype=float)

    def word_risks(self, text: str) -> list[WordRisk]:
        """One entry for each word of `text.split()`."""
        words = split_words(text, self.normalizer)
        features = token_features([words])
        design = self.prior.design(features)
        chances = self._chances(words.tokens, design)
        risks, reasons = np.zeros(len(words.written)), ["not scored"] * len(words.written)
        names, values, effects = self.prior.features, features.to_numpy(), (design * self.missed)[:, 1:]
        for at in np.argsort(chances):  # the riskiest token of a word has the last say
            token, span = words.tokens[at], words.spans[at]
            risks[span] = 1 - (1 - risks[span]) * (1 - chances[at])
            named = (dict(zip(names, row[at].tolist(), strict=True)) for row in (values, effects))
            reason = explain_risk(token, next(named), next(named), self.records.get(token))
            reasons[span.start : span.stop] = [reason] * len(span)
        return list(map(WordRisk, words.written, risks.tolist(), reasons))

    def _predict(self, sentences: Sequence[Words]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            design = self.prior.design(token_features(batch))
            risks = self._chances([token for words in batch for token in words.tokens], design)
            insertions = np.exp(np.minimum(design @ self.inserted, 1))
            cuts = np.cumsum([len(words.tokens) for words in batch])[:-1]
            yield from zip(np.split(risks, cuts), np.split(insertions, cuts), strict=True)

    def _chances(self, tokens: Sequence[str], design: np.ndarray) -> np.ndarray:
        return expit(design @ self.missed + [self.offsets.get(token, 0.0) for token in tokens])


def fit_risk_model(training: Training) -> RiskModel:
    """With no results this is the prior. Results without errors lower every risk, but never to zero."""
    prior = training.prior or load_prior()
    rows = [*training.results, *training.validation]  # there is no epoch to pick, so none are held back
    design = prior.design(token_features([row.reference for row in rows]))
    was_missed, insertions = token_errors(rows)
    groups = (name.split(".")[0] for name in prior.features)
    spread = np.array([_LEVEL_SPREAD, *(_GROUP_SPREADS.get(group, _FEATURE_SPREAD) for group in groups)])
    missed = fit_weights(design, was_missed, LOGISTIC, centre=prior.missed, spread=spread)
    inserted = fit_weights(
        design, insertions, POISSON, centre=prior.inserted, spread=spread, row_weights=_INSERTION_WEIGHT
    )
    tokens = [token for row in rows for token in row.reference.tokens]
    said, wrong = Counter(tokens), Counter(compress(tokens, was_missed))
    numbers = {token: number for number, token in enumerate(said)}
    numbered = np.array([numbers[token] for token in tokens], dtype=int)
    offsets = dict(zip(said, fit_offsets(numbered, design @ missed, was_missed, _WORD_SPREAD), strict=True))
    records = {token: (count, said[token]) for token, count in wrong.items()}
    return RiskModel(training.normalizer, prior, missed, inserted, offsets, records)


def fit_auto(training: Training) -> Ranker:
    model = fit_risk_model(training)
    return lambda texts, seconds: 60 * model.expected_errors(texts) / seconds
