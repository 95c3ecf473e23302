"""`stress`, and its results as a notebook needs them."""

import html
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ..comparison import Comparison
from ..corpora.clip_reader import clip_source
from ..edits.effects import Edit
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..progress import Progress, no_progress
from ..recognition.sources import Source
from ..report.stress import exports, tables
from ..report.stress.wording import verdict
from ..requests import Context
from ..storage.exports import write_export
from ..stress import result
from ..stress.baseline import compare
from ..stress.conditions import EditChoice
from ..stress.files import load_stress
from ..stress.request import StressRequest
from .arguments import several

Recognizer = str | Path | Callable[[np.ndarray], str]

_NOTEBOOK_HEIGHT = 820


class _Test(result.Stress):
    """What both kinds of result offer."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `stress` command wrote."""
        if not isinstance(found := _wrapped(load_stress(Path(path))), cls):
            raise EarmarkError(f"{path} holds a {type(found).__name__}, not a {cls.__name__}.")
        return found

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a report with sounds (`.html`), a baseline (`.json`) or its failures (`.csv`)."""
        write_export(Path(path), exports.export(self, Path(path)), overwrite=overwrite)

    def compare(self, baseline: str | Path | result.Stress, *, expected: Iterable[str] = ()) -> Comparison:
        """What is new, gone and changed since a `baseline`, which is a test or its file.

        The answer's `fails` is the gate. The edits named in `expected` never fail it.
        """
        old = load_stress(Path(baseline)) if isinstance(baseline, str | Path) else baseline
        return compare(old, replace(self, expected=(*self.expected, *several(expected))))

    def to_frame(self) -> pd.DataFrame:
        """A row for each `edit` and `level`, worst first, with the share `flipped`, `change` or `wer`."""
        return pd.json_normalize(tables.condition_rows(self), sep="_").drop(
            columns="per_class", errors="ignore"
        )

    def failures_frame(self) -> pd.DataFrame:
        """A row for each pair of a clip and a condition that changes the answer or breaks a word."""
        return tables.failure_rows(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {' and '.join(t.name for t in self.tests)}. {verdict(self)[0]}>"

    def _repr_html_(self) -> str:
        page = html.escape(exports.as_html(self).decode())
        return (
            f'<iframe srcdoc="{page}" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
        )


class Stress(_Test):
    """The stress test of a classifier, or of a model that gives plain numbers."""

    flips_frame = _Test.failures_frame

    def classes_frame(self) -> pd.DataFrame:
        """The rows of `to_frame` for each class."""
        return pd.json_normalize(tables.condition_rows(self), "per_class", ["edit", "level"])


class SpeechStress(_Test):
    """A recognizer's stress test."""

    @property
    def recordings(self) -> list[result.Tried]:
        return self.clips

    def speakers_frame(self) -> pd.DataFrame:
        """A row for each speaker, with the one who loses most first."""
        return pd.DataFrame(tables.speaker_rows(self))

    def words_frame(self) -> pd.DataFrame:
        """The words that break first."""
        return pd.DataFrame(tables.word_rows(self))

    def save_regression_set(self, folder: str | Path) -> None:
        """Write the failures to a new folder, which `stress` takes as both its clips and its `baseline`."""
        exports.save_regression_set(self, Path(folder))


def stress(
    clips: Any,
    model: str | Path | Classifier | Callable[..., Any] | None = None,
    *,
    recognizer: Recognizer | Iterable[Recognizer] | None = None,
    edits: str | Edit | Iterable[str | Edit] = (),
    noise: str | Path | Iterable[str | Path] = (),
    labels: Iterable[Any] | None = None,
    classes: Mapping[Any, str | int] | None = None,
    target: str | int | None = None,
    threshold: float | None = None,
    texts: str | Path | Iterable[str] | None = None,
    budget: str | None = None,
    language: str | None = None,
    normalizer: str | None = None,
    rate: int | None = None,
    sample: int | None = None,
    baseline: str | Path | Stress | SpeechStress | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Stress | SpeechStress:
    """Apply changes that should not matter, and count how often the answer changes.

    Parameters
    ----------
    clips : path, Clip, array, list or DataFrame
        A folder, or files, `Clip`s or arrays of samples. A DataFrame has a column `path` or `audio`, and may
        have `label`, or `text` and `speaker`. A recognizer also takes a corpus or a table's file. Clips that
        are not files are saved in the workspace, so that their flips can be heard.
    model : str, Path, callable or loaded model
        A classifier: anything that `load_model` takes or gives.
    recognizer : str or callable, or two of them
        In place of `model`: anything that `transcribe` takes.
    edits : list of str or Edit, optional
        Such as "gain", "gain=-12,12" or your own `Edit`. By default all twelve, or six for a recognizer.
    noise : path or list of paths, optional
        Recordings, or folders of them, that take the place of pink noise.
    labels : list, optional
        The class of each clip in a list. Flips are then also counted as broken or rescued.
    classes : dict, optional
        For a class of the clips, the model's class. Others are matched by name.
    target : str or int, optional
        Ask only whether the model gives this class, or say which plain number to follow.
    threshold : float, optional
        The probability at which a detector fires. By default, 0.5.
    texts : list of str, or path, optional
        What is said in each clip of a list, or the script of files that are named by its ids.
    budget : str, optional
        For a recognizer: a share of the full sweep ("20%") or a time ("10min").
    language, normalizer : str, optional
        As for `wer`.
    rate : int, optional
        The sample rate of arrays, in Hz.
    sample : int, optional
        Try only so many clips, chosen at random.
    baseline : path, Stress or SpeechStress, optional
        An earlier test, whose conditions and seed are repeated. Give it to the result's `compare` too.
    seed : int, optional
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    Stress or SpeechStress
        It is also stored, so the dashboard's Audit page shows it.
    """
    is_script = isinstance(texts, str | Path) and isinstance(clips, str | Path) and Path(texts).exists()
    is_speech = recognizer is not None or texts is not None
    request = StressRequest(
        clip_source(clips, labels=labels, rate=rate) if recognizer is None or labels is not None else None,
        model if model is None or isinstance(model, Classifier) else load_model(model),
        EditChoice(several(edits), tuple(str(Path(each).resolve()) for each in several(noise))),
        None if target is None else str(target),
        threshold,
        {str(own): str(name) for own, name in (classes or {}).items()},
        sample,
        seed,
        Path(baseline) if isinstance(baseline, str) else baseline,
        _recordings(clips, None if is_script else texts, rate) if is_speech else None,
        () if recognizer is None else tuple(e if callable(e) else str(e) for e in several(recognizer)),
        Source(str(texts)) if is_script else None,
        budget,
        language,
        normalizer,
    )
    return _wrapped(request.run(Context(progress=progress)))


def _wrapped(found: result.Stress) -> Stress | SpeechStress:
    kind = SpeechStress if found.kind == "words" else Stress
    return kind(**{each.name: getattr(found, each.name) for each in fields(found)})


def _cells(values: Any, count: int, what: str) -> list[str]:
    cells = [
        "" if pd.isna(each) else str(each).strip()
        for each in pd.Series([values] if isinstance(values, str) else list(values), dtype=object)
    ]
    if len(cells) != count:
        raise EarmarkError(f"There are {count:,} clips and {len(cells):,} {what}. Give one for each clip.")
    return cells


def _recordings(clips: Any, texts: Any, rate: int | None) -> Source | tuple[str, ...]:
    if isinstance(clips, pd.DataFrame):
        return Source(
            "the recordings", cells={str(name): _cells(c, len(clips), "cells") for name, c in clips.items()}
        )
    if isinstance(clips, str | Path) and texts is None:
        return Source(str(Path(clips).resolve()))
    if isinstance(clips, str | Path) and Path(clips).is_dir():
        raise EarmarkError("For a folder of recordings, texts is the file of its script.")
    is_waveform = isinstance(clips, np.ndarray) and clips.ndim == 1
    source = clip_source([clips] if is_waveform else list(several(clips)), "unused", rate=rate)
    paths = [str(Path(source.folder, each.name)) for each in source.clips]
    if texts is None:
        return tuple(paths)
    return Source("the recordings", cells={"audio": paths, "text": _cells(texts, len(paths), "texts")})
