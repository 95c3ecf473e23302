"""Asking a model about masked versions of one clip, as cheaply as the hardware allows."""

import time
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.device import is_out_of_memory
from ..models.python_file import is_python_source
from ..storage.files import digest_of
from .fills import Masker
from .masks import Query
from .segments import Segments
from .settings import Settings
from .table import QueryTable

# Seconds of audio in a batch. More only spills out of a CPU's cache.
_BATCH_SECONDS = {"cpu": 40, "mps": 160, "cuda": 1280}
_LARGEST_BATCH = 512
_PRECISION_TRIALS = 8
# An error of a tenth of the scores' spread still leaves them correlated at 0.995.
_HALF_ERROR_ALLOWED = 0.1
_SAVE_EVERY_SECONDS = 3.0


class Querier:
    """Fills a query table, which is saved under `tables` if the model has a fingerprint."""

    def __init__(self, clip: Clip, model: Classifier, settings: Settings, tables: Path | None = None) -> None:
        self.clip = model.heard(clip)
        self.segments = Segments.of(len(self.clip.samples), self.clip.rate, settings.segment_seconds)
        self._model = model
        self._is_prepared = False
        self._masker = Masker(self.clip, self.segments, settings.fill, settings.noise_std, model.device)
        budget = _BATCH_SECONDS.get(model.device.type, _BATCH_SECONDS["cpu"])
        self.batch_size = int(np.clip(budget / self.clip.seconds, 1, _LARGEST_BATCH))
        self.table = QueryTable(
            tables / self._table_name(settings) if tables and model.spec.fingerprint else None
        )

    def prepare(self, trials: Sequence[Query], error_allowed: float) -> None:
        """Once: check that the table is still this model's, and choose a new table's precision.

        `error_allowed` is for 16 bits, as a share of the spread of the trials' scores.
        """
        if not self._is_prepared:
            self._forget_if_model_changed()
            if self.table.half is None:
                self.table.half = self._half_agrees(trials, error_allowed)
            self._is_prepared = True

    def fill_table(self, queries: Sequence[Query]) -> Generator[int, None, None]:
        """Score what the table lacks, yielding how many of the first queries it now holds.

        The table is saved as it grows, and when the iterator is closed.
        """
        self.prepare(queries[-_PRECISION_TRIALS:], _HALF_ERROR_ALLOWED)
        missing = [index for index, query in enumerate(queries) if query not in self.table]
        done, saved_at = 0, time.monotonic()
        try:
            while done < len(missing):
                yield missing[done]
                batch = [queries[index] for index in missing[done : done + self.batch_size]]
                self.table.add(batch, self.score(batch, half=bool(self.table.half)))
                done += len(batch)
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    self.table.save()
                    saved_at = time.monotonic()
        finally:
            self.table.save()

    def score(self, queries: Sequence[Query], *, half: bool = False) -> np.ndarray:
        """Logits (queries, classes), straight from the model. Running out of memory halves the batch."""
        rows: list[np.ndarray] = []
        while len(rows) < len(queries):
            batch = queries[len(rows) : len(rows) + self.batch_size]
            try:
                rows.extend(self._model(self._masker(batch), half=half))
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise EarmarkError(
                        f"The model runs out of memory on a single clip of {self.clip.seconds:.0f} s. "
                        "Use a shorter one."
                    ) from None
                self.batch_size = len(batch) // 2
        return np.stack(rows)

    def _half_agrees(self, trials: Sequence[Query], error_allowed: float) -> bool:
        """A constant offset is harmless: importance comes from differences between queries."""
        if self._model.half_forward is None:
            return False
        exact = self.score(trials)
        try:
            error = self.score(trials, half=True) - exact
        except EarmarkError:
            return False  # some layers have no 16-bit form
        return bool(error.var(axis=0).sum() <= error_allowed**2 * exact.var(axis=0).sum())

    def _forget_if_model_changed(self) -> None:
        """A Python file may load weights from anywhere, so its fingerprint cannot vouch for them."""
        if not is_python_source(self._model.spec.source):
            return
        if sample := self.table.first_and_last(len(self.segments)):
            now, then = self.score(sample), self.table.logits(sample)
            if now.shape != then.shape or not np.allclose(now, then, rtol=1e-4, atol=1e-4):
                self.table.clear()

    def _table_name(self, settings: Settings) -> str:
        spec = self._model.spec
        # Labels and activation change no logit, except where they say how to read the outputs.
        reading = [spec.probabilities and spec.activation, len(spec.labels or ()) == 2 and spec.activation]
        fill = [settings.fill, settings.noise_std]
        identity = [self.clip.digest, spec.fingerprint, reading, self.segments.length, fill]
        return f"{digest_of(identity)}.safetensors"
