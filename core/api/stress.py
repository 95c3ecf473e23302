"""`stress`, and its results as a notebook needs them."""

import html
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ..audio.clip import Clip
from ..comparison import Comparison
from ..corpora.clip_reader import clip_source
from ..edits.effects import Edit
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..progress import Progress, no_progress
from ..recognition.sources import Source
from ..report.stress import classifier, exports
from ..report.stress import recognizer as speech_text
from ..requests import Context
from ..storage.exports import write_export
from ..stress import result, speech_result
from ..stress.baseline import compare
from ..stress.conditions import EditChoice
from ..stress.files import AnyStress, load_stress
from ..stress.request import StressRequest
from ..stress.speech import SpeechStressRequest, chosen_normalizer

Recognizer = str | Path | Callable[[np.ndarray], str]

_NOTEBOOK_HEIGHT = 820


class _Shared:
    """What both kinds of result offer."""

    title: str

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `stress` command wrote."""
        if not issubclass(cls, type(found := load_stress(Path(path)))):
            raise EarmarkError(f"{path} holds a {type(found).__name__}, not a {cls.__name__}.")
        return cls._of(found)

    def save(self: Any, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a report with sounds (`.html`), a baseline (`.json`) or its failures (`.csv`)."""
        write_export(Path(path), exports.export(self, Path(path)), overwrite=overwrite)

    def compare(self: Any, baseline: Any, *, expected: Iterable[str] = ()) -> Comparison:
        """What is new, gone and changed since a `baseline`, which is a test or its file.

        The answer's `fails` is the gate. The edits named in `expected` never fail it.
        """
        marked = replace(self, expected=(*self.expected, *_listed(expected)))
        return compare(_opened(baseline), marked)

    def _repr_html_(self: Any) -> str:
        page = html.escape(exports.as_html(self).decode())
        return (
            f'<iframe srcdoc="{page}" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
        )

    @classmethod
    def _of(cls, stress: AnyStress) -> Self:
        return cls(**{each.name: getattr(stress, each.name) for each in fields(stress)})


class Stress(_Shared, result.Stress):
    """A classifier's stress test."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each `edit` and `level`, worst first, with the share `flipped` from `low` to `high`."""
        return pd.DataFrame(classifier.condition_rows(self)).drop(columns="per_class")

    def classes_frame(self) -> pd.DataFrame:
        """The same for each class."""
        return pd.json_normalize(classifier.condition_rows(self), "per_class", ["edit", "level"])

    def flips_frame(self) -> pd.DataFrame:
        """A row for each flip, with the answer `before` and `after`."""
        return classifier.flip_rows(self)

    def __repr__(self) -> str:
        return f"<Stress of {self.name}. {classifier.headline(self)}>"


class SpeechStress(_Shared, speech_result.SpeechStress):
    """A recognizer's stress test."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each `edit` and `level`, worst first, with its `wer` and their `clean_wer`."""
        return pd.json_normalize(speech_text.condition_rows(self), sep="_")

    def speakers_frame(self) -> pd.DataFrame:
        """A row for each speaker, with the one who loses most first."""
        return pd.DataFrame(speech_text.speaker_rows(self))

    def words_frame(self) -> pd.DataFrame:
        """The words that break first."""
        return pd.DataFrame(speech_text.word_rows(self))

    def failures_frame(self) -> pd.DataFrame:
        """A row for each pair of a recording and a condition that breaks a word."""
        return speech_text.failure_rows(self)

    def save_regression_set(self, folder: str | Path) -> None:
        """Write the failures to a new folder, which `stress` takes as both its clips and its `baseline`."""
        exports.save_regression_set(self, Path(folder))

    def __repr__(self) -> str:
        return f"<SpeechStress of {self.name}. {speech_text.headline(self)}>"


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
        Ask only whether the model gives this class.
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
    if (model is None) == (recognizer is None):
        raise EarmarkError("Give either a classifier as model, or a speech recognizer as recognizer.")
    if model is None and any(each is not None for each in (labels, classes, target, threshold)):
        raise EarmarkError("labels, classes, target and threshold apply only to a classifier.")
    if model is not None and any(each is not None for each in (texts, budget, language, normalizer)):
        raise EarmarkError("texts, budget, language and normalizer apply only to a recognizer.")
    if seed < 0:
        raise EarmarkError(f"seed must be 0 or more, not {seed}.")
    earlier = None if baseline is None else _opened(baseline)
    if earlier and isinstance(earlier, result.Stress) != (model is not None):
        raise EarmarkError(
            f"The baseline is the test of a {'classifier' if model is None else 'recognizer'}."
        )
    choice = EditChoice(tuple(_listed(edits)), tuple(str(Path(each).resolve()) for each in _listed(noise)))
    context = Context(progress=progress)
    if model is not None:
        request = StressRequest(
            clip_source(clips, labels=labels, rate=rate),
            model if isinstance(model, Classifier) else load_model(model),
            choice,
            None if target is None else str(target),
            threshold,
            {str(own): str(name) for own, name in (classes or {}).items()},
            sample,
            seed,
        )
        return Stress._of(
            (request.like(earlier) if isinstance(earlier, result.Stress) else request).run(context)
        )
    is_script = isinstance(texts, str | Path) and isinstance(clips, str | Path) and Path(texts).exists()
    speech = SpeechStressRequest(
        _recordings(clips, None if is_script else texts, rate),
        tuple(each if callable(each) else str(each) for each in _listed(recognizer)),
        Source(str(texts)) if is_script else None,
        choice,
        budget,
        chosen_normalizer(language, normalizer),
        sample,
        seed,
        earlier if isinstance(earlier, speech_result.SpeechStress) else None,
    )
    return SpeechStress._of(speech.run(context))


def _opened(baseline: Any) -> AnyStress:
    return load_stress(Path(baseline)) if isinstance(baseline, str | Path) else baseline


def _listed(value: Any) -> list[Any]:
    is_one = (
        isinstance(value, str | Path | Clip)
        or callable(value)
        or (isinstance(value, np.ndarray) and value.ndim == 1)
    )
    return [value] if is_one else list(value)


def _cells(values: Any, count: int, what: str) -> list[str]:
    cells = [
        "" if pd.isna(each) else str(each).strip()
        for each in pd.Series(_listed(values) if isinstance(values, str) else list(values), dtype=object)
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
    paths = _files(clips, rate)
    if texts is None:
        return tuple(map(str, paths))
    return Source(
        "the recordings", cells={"audio": list(map(str, paths)), "text": _cells(texts, len(paths), "texts")}
    )


def _files(clips: Any, rate: int | None) -> list[Path]:
    source = clip_source(_listed(clips), "unused", rate=rate)
    return [Path(source.folder, each.name) for each in source.clips]
