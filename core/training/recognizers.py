"""Fine-tuning a CTC recognizer of the wav2vec2 family.

The convolutions are frozen, so each clip passes through them once, by itself. Padding comes after them,
where a mask hides it: padded audio would change what wav2vec2-base hears.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.classifier import is_out_of_memory
from ..models.device import has_bfloat16, pick_device, recognizer_dtype
from ..models.hub_recognizers import SHORTEST_SECONDS, TUNED_LANGUAGE, load_ctc
from ..models.precision import use_channels_last_convolutions
from ..progress import Progress, no_progress
from ..text.align import align, pool
from ..text.normalize import named_language
from .checkpoint import State
from .schedule import Schedule
from .spelling import spell

_BATCHES_SORTED_TOGETHER = 8  # by length, so that little is padding


@dataclass(frozen=True)
class Reading:
    """A recording and its sentence. `heard` is what the recognizer made of it before any tuning."""

    clip: Clip
    text: str
    heard: str


@dataclass(frozen=True)
class Tuned:
    """The model at its best `epoch`, which is 0 if none helped. `wers` has one for each, from 0."""

    model: Any
    processor: Any
    wers: list[float]

    @property
    def epoch(self) -> int:
        return int(np.argmin(self.wers))


@dataclass(frozen=True)
class _Encoded:
    frames: torch.Tensor  # (time, channels)
    samples: int
    text: str


def finetune(
    source: str,
    train: Sequence[Reading],
    validation: Sequence[Reading],
    schedule: Schedule,
    *,
    normalizer: str,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
) -> Tuned:
    """Fine-tune on texts that `spell` can write. With a `checkpoint`, a stopped run resumes."""
    model, processor = load_ctc(source, torch.float32, language := named_language(normalizer))
    if language:
        setattr(model.config, TUNED_LANGUAGE, language)
    _drop_costly_dropout(model)
    encoded = list(_encode(model, processor, [*train, *validation], progress))
    examples, held_out = encoded[: len(train)], encoded[len(train) :]

    def wer_of(hypotheses: Sequence[str]) -> float:
        pairs = zip(validation, hypotheses, strict=True)
        return pool(align(each.text, heard, normalizer) for each, heard in pairs).wer or 0.0

    with _from_frames(model), torch.random.fork_rng(devices=[]):
        weights = dict(model.named_parameters())
        optimizer = torch.optim.AdamW(
            weights.values(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        state = State(weights, optimizer, [wer_of([each.heard for each in validation])], _copied(weights))
        if checkpoint:
            state.restore(checkpoint)
        trainer = _Trainer(model, processor.tokenizer, optimizer, schedule.batch)
        for epoch in range(len(state.wers), schedule.epochs + 1):
            # Seeded afresh, so that a resumed run equals an unbroken one.
            rng = np.random.default_rng([seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            before, total = (epoch - 1) * len(encoded), schedule.epochs * len(encoded)
            for done in trainer.learn(examples, rng):
                progress("Fine-tuning", before + done, total)
            heard = []
            for each in trainer.hear(held_out):
                heard.append(each)
                progress("Fine-tuning", before + len(examples) + len(heard), total)
            if (wer := wer_of(heard)) < min(state.wers):
                state.best = _copied(weights)
            state.wers.append(wer)
            if checkpoint:
                state.save(checkpoint)
        model.load_state_dict(state.best, strict=False)
    model.zero_grad()
    return Tuned(model.eval(), processor, state.wers)


@dataclass(frozen=True)
class _Trainer:
    model: Any
    tokenizer: Any
    optimizer: torch.optim.Optimizer
    batch: int

    def learn(self, examples: Sequence[_Encoded], rng: np.random.Generator) -> Iterator[int]:
        """One epoch. Yields the number of sentences done."""
        self.model.train()
        done = 0
        for rows in _batches([each.samples for each in examples], self.batch, rng):
            try:
                self._step([examples[row] for row in rows])
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise EarmarkError(
                    f"A batch of {self.batch} does not fit in memory. "
                    "Choose a smaller one with `earmark finetune --batch`."
                ) from error
            yield (done := done + len(rows))

    def hear(self, held_out: Sequence[_Encoded]) -> Iterator[str]:
        self.model.eval()
        with self._precision():  # one block, so that the weights are cast once
            for each in held_out:
                with torch.no_grad():
                    tokens = self._logits([each])[0].argmax(-1).tolist()
                yield self.tokenizer.decode(tokens).strip()

    def _step(self, batch: Sequence[_Encoded]) -> None:
        labels = [spell(each.text, self.tokenizer) or [] for each in batch]
        with self._precision():
            logits = self._logits(batch)
        loss = nn.functional.ctc_loss(
            logits.float().log_softmax(-1).transpose(0, 1).cpu(),  # MPS has no CTC loss
            torch.tensor([token for each in labels for token in each], dtype=torch.long),
            torch.tensor([len(each.frames) for each in batch]),
            torch.tensor([len(each) for each in labels]),
            blank=self.tokenizer.pad_token_id,
            zero_infinity=True,
        )
        self.optimizer.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).isfinite():
            self.optimizer.step()

    def _logits(self, batch: Sequence[_Encoded]) -> torch.Tensor:
        device = self.model.device
        frames = nn.utils.rnn.pad_sequence([each.frames for each in batch], batch_first=True)
        lengths = torch.tensor([each.samples for each in batch])
        mask = (torch.arange(int(lengths.max())) < lengths[:, None]).to(device) if len(batch) > 1 else None
        return self.model(frames.to(device, torch.float32).transpose(1, 2), attention_mask=mask).logits

    def _precision(self) -> torch.autocast:
        """The precision to train in. Of 16-bit types, only bfloat16 has the range to need no scaled loss."""
        device = self.model.device
        return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def _encode(
    model: Any, processor: Any, readings: Sequence[Reading], progress: Progress
) -> Iterator[_Encoded]:
    holder, extractor = nn.Module(), processor.feature_extractor
    holder.feature_extractor = copy.deepcopy(model.base_model.feature_extractor)
    use_channels_last_convolutions(holder)
    device, rate = pick_device(), extractor.sampling_rate
    dtype = recognizer_dtype(device)
    convolutions = holder.get_submodule("feature_extractor").to(dtype).eval()
    for done, each in enumerate(readings):
        progress("Preparing the recordings", done, len(readings))
        samples = each.clip.at_rate(rate).samples
        samples = np.pad(samples, (0, max(0, int(SHORTEST_SECONDS * rate) - len(samples))))
        waveform = extractor(samples, sampling_rate=rate, return_tensors="pt").input_values
        with torch.no_grad():
            frames = convolutions(waveform.to(device, dtype))[0].T.cpu()
        yield _Encoded(frames, len(samples), each.text)


def _drop_costly_dropout(model: Any) -> None:
    """Turn off dropout inside attention and the wide layers, where it takes a third of a CPU's time."""
    for name, module in model.named_modules():
        if name.endswith(".attention") and isinstance(getattr(module, "dropout", None), float):
            module.dropout = 0.0
        elif name.endswith(".intermediate_dropout"):
            module.p = 0.0


@contextmanager
def _from_frames(model: Any) -> Iterator[None]:
    """The model without its convolutions. SpecAugment is off: wav2vec2-base-960h has no mask embedding."""
    base, config = model.base_model, model.config
    kept = base.feature_extractor, config.apply_spec_augment
    base.feature_extractor, config.apply_spec_augment = nn.Identity(), False
    try:
        yield
    finally:
        base.feature_extractor, config.apply_spec_augment = kept


def _batches(lengths: Sequence[int], size: int, rng: np.random.Generator) -> list[list[int]]:
    shuffled, span = rng.permutation(len(lengths)).tolist(), size * _BATCHES_SORTED_TOGETHER
    runs = [sorted(shuffled[at : at + span], key=lengths.__getitem__) for at in range(0, len(shuffled), span)]
    batches = [run[at : at + size] for run in runs for at in range(0, len(run), size)]
    return [batches[number] for number in rng.permutation(len(batches))]


def _copied(weights: dict[str, nn.Parameter]) -> dict[str, torch.Tensor]:
    return {name: weight.detach().to("cpu", copy=True) for name, weight in weights.items()}
