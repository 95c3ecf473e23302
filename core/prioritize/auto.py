"""`auto`: a calibrated risk for each word, from a prior and the user's results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from wordfreq import zipf_frequency

from ..text.normalize import split_words, tokenize
from .ranker import Ranker, Training


@dataclass(frozen=True)
class WordRisk:
    """A word as the user wrote it, the chance that it is misrecognized, and why, in plain text."""

    word: str
    risk: float
    reason: str


@dataclass(frozen=True)
class RiskModel:
    normalizer: str
    scale: float

    def token_risks(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each sentence of normalized tokens, each token's chance of being missed."""
        zipfs = (np.array([zipf_frequency(token, "en") for token in tokens]) for tokens in sentences)
        return [np.minimum(self.scale * expit(0.5 - 0.45 * zipf), 0.99) for zipf in zipfs]

    def expected_errors(self, texts: Sequence[str]) -> np.ndarray:
        """Word errors expected from one reading of each text."""
        risks = self.token_risks([tokenize(text, self.normalizer) for text in texts])
        return np.array([risk.sum() for risk in risks])

    def word_risks(self, text: str) -> list[WordRisk]:
        """One entry for each word of `text.split()`."""
        words = split_words(text, self.normalizer)
        risks = np.zeros(len(words.written))
        for span, risk in zip(words.spans, self.token_risks([words.tokens])[0], strict=True):
            risks[span] = 1 - (1 - risks[span]) * (1 - risk)
        pairs = zip(words.written, risks.tolist(), strict=True)
        return [WordRisk(word, risk, "rare word" if risk > 0.2 else "common word") for word, risk in pairs]


def fit_risk_model(training: Training) -> RiskModel:
    expected = RiskModel(training.normalizer, 1.0).token_risks([r.reference.tokens for r in training.results])
    missed = sum(sum(row.missed) for row in training.results)
    return RiskModel(training.normalizer, (missed + 1) / (sum(risk.sum() for risk in expected) + 1))


def fit_auto(training: Training) -> Ranker:
    model = fit_risk_model(training)
    return lambda texts, seconds: 60 * model.expected_errors(texts) / seconds
