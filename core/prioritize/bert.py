"""Prophet (Yang et al.) and CrossASR (Asyrofi et al.): BERT fine-tuned on words, or on whole sentences."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

from ..models.hub import from_pretrained
from ..text.align import Alignment
from ..text.normalize import tokenize
from .network import UNLABELLED, Example, Schedule, predict, train
from .ranker import Ranker, Training

PROPHET = Schedule("Prophet", learning_rate=2e-5, weight_decay=0.01, epochs=20, patience=3, bfloat16=True)
CROSSASR = Schedule("CrossASR", learning_rate=5e-5, weight_decay=0.01, epochs=20, patience=2, bfloat16=True)
_LONGEST = 512  # subwords; a longer text is judged by its start


def fit_prophet(training: Training) -> Ranker:
    tokenizer = from_pretrained(AutoTokenizer, _source())
    network = train(
        lambda: _Classifier(AutoModelForTokenClassification),
        lambda row: label_subwords(tokenizer, row),
        training,
        PROPHET,
    )

    def score(texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
        chances = predict(network, _inputs(tokenizer, texts, training), PROPHET, training.progress)
        return np.array([row[1:-1].mean() if len(row) > 2 else 0.0 for row in chances], dtype=float)

    return score


def fit_crossasr(training: Training) -> Ranker:
    tokenizer = from_pretrained(AutoTokenizer, _source())
    network = train(
        lambda: _Classifier(AutoModelForSequenceClassification),
        lambda row: (_encode(tokenizer, row.reference.tokens)["input_ids"], [int(row.errors > 0)]),
        training,
        CROSSASR,
    )

    def score(texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
        chances = predict(network, _inputs(tokenizer, texts, training), CROSSASR, training.progress)
        return np.array([row.sum() for row in chances], dtype=float)

    return score


def label_subwords(tokenizer: Any, row: Alignment) -> Example:
    """Each subword takes its word's label; [CLS] and [SEP] take none."""
    encoding, missed = _encode(tokenizer, row.reference.tokens), row.missed
    labels = [UNLABELLED if word is None else int(missed[word]) for word in encoding.word_ids()]
    return encoding["input_ids"], labels


class _Classifier(nn.Module):
    def __init__(self, loader: Any) -> None:
        super().__init__()
        self.model = from_pretrained(loader, _source(), num_labels=2, use_safetensors=True)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids, attention_mask=mask.long()).logits.reshape(len(ids), -1, 2)


def _source() -> str:
    return os.environ.get("EARMARK_BERT") or "google-bert/bert-base-uncased"


def _encode(tokenizer: Any, tokens: Sequence[str]) -> Any:
    return tokenizer(list(tokens), is_split_into_words=True, truncation=True, max_length=_LONGEST)


def _inputs(tokenizer: Any, texts: Sequence[str], training: Training) -> list[list[int]]:
    sentences = (tokenize(text, training.normalizer) for text in texts)
    return [_encode(tokenizer, tokens)["input_ids"] if tokens else [] for tokens in sentences]
