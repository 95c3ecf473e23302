"""`benchmark` and `fetch`."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..audio.clip import Clip
from ..benchmark.plan import Plan
from ..benchmark.request import BenchmarkRequest
from ..benchmark.result import BENCHMARKS, Run, why_skipped
from ..benchmark.summary import standings
from ..benchmark.tasks import plans_for
from ..corpora.clip_reader import clip_source
from ..corpora.fetch import FetchRequest
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..models.sources import locate
from ..models.spec import ModelSpec
from ..progress import Progress, no_progress
from ..report import benchmark_text as text
from ..requests import Context
from ..storage.exports import save_as
from ..storage.uploads import store_upload
from ..storage.workspace import LOCAL_OWNER
from .arguments import several

Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True, repr=False)
class Benchmark:
    """Explainers' AUCs against the truth, over a set of clips. `benchmark` makes one."""

    _run: Run

    def __repr__(self) -> str:
        return f"<Benchmark of {len(self._run.clips)} clips. {text.headline(self._run)}>"

    @property
    def warnings(self) -> list[str]:
        """How the inputs were read where there was doubt, and why clips were skipped."""
        return [*self._run.notes, *why_skipped(self._run.skipped)]

    @property
    def clips(self) -> pd.DataFrame:
        """A row for each clip, worst first, with its class and the AUC of each curve."""
        return text.clips_table(self._run).reset_index(drop=True)

    def to_frame(self) -> pd.DataFrame:
        """A row for each curve: `method`, `fill`, mean `auc`, its interval `low` to `high`, and `clips`.

        `iou` and `f1` say how well the curve's events match the truth.
        """
        return pd.DataFrame(standings(self._run))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the whole run as `.json`, or the table of clips as `.csv`."""
        save_as(path, {".json": BENCHMARKS.encode, ".csv": text.clips_csv}, self._run, overwrite=overwrite)

    def _repr_html_(self) -> str:
        said = (f"{text.headline(self._run)}. {text.support(self._run)}", text.provenance(self._run))
        paragraphs = "".join(f"<p>{html.escape(each)}</p>" for each in (*said, *self.warnings))
        return paragraphs + self.to_frame().to_html(index=False, float_format="{:.3f}".format, na_rep="")


def benchmark(
    clips: Paths | Mapping[str, Clip | np.ndarray],
    model: str | Path | Classifier | Callable[..., Any] | None = None,
    *,
    truth: Paths | pd.DataFrame = (),
    rate: int | None = None,
    methods: str | Sequence[str] = Plan.methods,
    fills: str | Sequence[str] = Plan.fills,
    most_clips: int | None = None,
    truth_labels: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    data: Paths = (),
    progress: Progress = no_progress,
    **options: Any,
) -> Benchmark:
    """Score explainers against annotated regions.

    Parameters
    ----------
    clips
        The name of a task, such as "drums". Or your own audio: files and folders, or a mapping from each
        clip's name to a Clip or an array of samples.
    model
        Anything that `load_model` takes or gives. A named task has a model of its own.
    truth
        Label files and folders of them, or a DataFrame with the columns file, start, end and label.
    rate
        The arrays' sample rate, in Hz.
    methods, fills
        Any of "auto", "rf", "lr" and "shap", and of "zeros" and "noise". By default, all.
    most_clips
        How many clips to score. By default, 50 of a task, or all of your own.
    truth_labels
        The labels that count as truth. By default, those named like the model's classes.
    columns
        For any of "file", "start", "end", "duration" and "label", its column in the truth.
    data
        Folders that hold a task's corpora.
    progress
        Called with (stage, done, total).
    **options
        queries, target, threshold, longest, segment_seconds, seed, refits, backbone, word and one_shots,
        as for `earmark benchmark`.

    Returns
    -------
    Benchmark
        Unless the model is a function in memory, the run is also on the dashboard, and a repeat resumes it.
    """
    if isinstance(truth, pd.DataFrame):
        truth = store_upload(LOCAL_OWNER, "benchmark-truth", "truth.csv", truth.to_csv(index=False).encode())
    if not all(isinstance(each, str | Path) for each in several(clips)) or hasattr(clips, "keys"):
        source = clip_source(clips, "unused", rate=rate)
        clips = [Path(source.folder, each.name) for each in source.clips]
    plan, *others = plans_for(
        several(clips),
        methods=several(methods),
        fills=several(fills),
        clips=most_clips,
        model=_named_or_loaded(model),
        data=several(data),
        truth=several(truth),
        truth_labels=several(truth_labels),
        columns=tuple(f"{role}={title}" for role, title in (columns or {}).items()),
        **options,
    )
    if others:
        raise EarmarkError("Name one task at a time.")
    return Benchmark(BenchmarkRequest(plan).run(Context(progress=progress)))


def fetch(name: str, *, mirror: str | None = None, progress: Progress = no_progress) -> Path:
    """Download a public corpus or clip into the workspace, unless it is there, and give its folder.

    Parameters
    ----------
    name
        One of those that `earmark fetch` lists, such as "esc50" or "clip-robin".
    mirror
        The URL of a folder that holds files of the same names.
    progress
        Called with (stage, done, total).
    """
    return FetchRequest(name, mirror).run(Context(progress=progress))


def _named_or_loaded(model: Any) -> ModelSpec | Classifier | None:
    if isinstance(model, str | Path):
        return ModelSpec(locate(str(model)))
    return model if model is None or isinstance(model, Classifier) else load_model(model)
