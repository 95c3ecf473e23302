"""`audit`, and its result as a notebook needs it."""

import html
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self, overload

import pandas as pd

from ..audit.baseline import compare_audits, compare_data_audits
from ..audit.data import result as data_result
from ..audit.data.request import DataAuditRequest
from ..audit.model import result
from ..audit.model.classes import LEFT_OUT
from ..audit.model.request import AuditRequest
from ..audit.model.result import AUDITS
from ..audit.verdict import grade_of
from ..comparison import Comparison
from ..corpora.clip_reader import clip_source
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..progress import Progress, no_progress
from ..report.audit.balanced import Balanced as Balanced
from ..report.audit.balanced import BalanceRequest
from ..report.audit.model import EXPORTS, as_html, export, finding_row, giveaway_row, summary
from ..requests import Context
from ..storage.exports import write_export
from .arguments import several

_FINDING_COLUMNS = ["label", "kind", "about", "effect", "low", "high", "earlier", "mark", "suspicious"]
_GIVEAWAY_COLUMNS = ["label", "kind", "about", "auc", "shuffled", "p", "detail"]
_NOTEBOOK_HEIGHT = 820


class Audit(result.Audit):
    __doc__ = result.Audit.__doc__

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `audit` command wrote."""
        return cls._of(AUDITS.load(Path(path)))

    @property
    def grade(self) -> str:
        """The audit's grade: `trouble`, `doubt` or `nothing found`."""
        return grade_of(self)

    def to_dict(self) -> dict[str, Any]:
        """What `audit --json` prints: every cause with its `remedy`, and what was `not_checked`."""
        return summary(self)

    def to_frame(self) -> pd.DataFrame:
        """The findings, `suspicious` first: `label`, `kind`, `about`, `effect` from `low` to `high`."""
        return pd.DataFrame(map(finding_row, self.findings), columns=_FINDING_COLUMNS)

    def classes_frame(self) -> pd.DataFrame:
        """A row for each class, with its `recall`, `misses` and `false_accepts`."""
        return pd.DataFrame(map(asdict, self.per_class))

    def answers_frame(self) -> pd.DataFrame:
        """A row for each clip, with its `label`, what was `predicted`, and whether that `is_right`."""
        return pd.DataFrame(vars(each) | {"is_right": each.is_right} for each in self.answers)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a report with its sounds to an `.html` file, or a baseline without them to a `.json` file."""
        _save(self, path, overwrite)

    def compare(self, baseline: "str | Path | Audit") -> Comparison:
        """What is new, gone and changed since an earlier audit, and whether that `fails`."""
        return compare_audits(baseline if isinstance(baseline, Audit) else Audit.load(baseline), self)

    def _repr_html_(self) -> str:
        return _framed(as_html(self))

    @classmethod
    def _of(cls, audit: result.Audit) -> Self:
        return cls(**{each.name: getattr(audit, each.name) for each in fields(audit)})


class DataAudit(data_result.DataAudit):
    __doc__ = data_result.DataAudit.__doc__

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `audit` command wrote."""
        return cls(**vars(data_result.DATA_AUDITS.load(Path(path))))

    @property
    def grade(self) -> str:
        """The audit's grade: `trouble`, `doubt` or `nothing found`."""
        return grade_of(self)

    def to_dict(self) -> dict[str, Any]:
        """What `audit --json` prints: every cause with its `remedy`, and what was `not_checked`."""
        return summary(self)

    def to_frame(self) -> pd.DataFrame:
        """The findings, best first: `label`, `kind`, `about`, `auc`, and what `shuffled` labels reach."""
        return pd.DataFrame(map(giveaway_row, self.findings), columns=_GIVEAWAY_COLUMNS)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a report with its sounds to an `.html` file, or a baseline without them to a `.json` file."""
        _save(self, path, overwrite)

    def compare(self, baseline: "str | Path | DataAudit") -> Comparison:
        """The giveaways and leaks that are new or gone since an earlier audit, and whether that `fails`."""
        return compare_data_audits(baseline if isinstance(baseline, DataAudit) else self.load(baseline), self)

    def _repr_html_(self) -> str:
        return _framed(as_html(self))


def _save(audit: Any, path: str | Path, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in EXPORTS:
        raise EarmarkError(f"Cannot tell what to save as {path}. End its name in {' or '.join(EXPORTS)}.")
    write_export(Path(path), export(audit, Path(path)), overwrite=overwrite)


def _framed(report: bytes) -> str:
    page = html.escape(report.decode())
    return f'<iframe srcdoc="{page}" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'


@overload
def audit(clips: Any, model: None = None, **options: Any) -> DataAudit: ...
@overload
def audit(clips: Any, model: str | Path | Classifier | Callable[..., Any], **options: Any) -> Audit: ...
def audit(  # type: ignore[misc]
    clips: Any,
    model: str | Path | Classifier | Callable[..., Any] | None = None,
    *,
    labels: Iterable[Any] | None = None,
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
    names: str | None = None,
    sample: int | None = None,
    classes: Mapping[Any, str | int | None] | None = None,
    negatives: str | Path | Iterable[str | Path] = (),
    threshold: float | None = None,
    retest: str | Path | Audit | None = None,
    baseline: str | Path | Audit | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Audit | DataAudit:
    """Check a classifier on labelled clips, and find the sounds that it relies on.

    With no model, find what gives the labels away without the sound itself, and what leaks across splits.

    Parameters
    ----------
    clips : str, Path, DataFrame or list
        A folder with a subfolder for each class or a metadata table. Or a table's file or a DataFrame with
        columns such as `path` and `label`, whose other columns break the results down.
        Or a list of files,
        `Clip`s or arrays of samples. Clips that are not files are saved in the workspace.
    model : str, Path, callable or loaded model, optional
        Anything that `load_model` takes or gives.
    labels : list, optional
        The class of each clip in a list. To name the model's own classes, use `load_model`.
    speakers : list, optional
        The speaker of each clip in a list. Suspects are then tested on other speakers, if possible.
    rate : int, optional
        The sample rate of arrays, in Hz.
    names : str, optional
        Reads labels and speakers from a folder's file names, as in "{label}_{speaker}_*".
    sample : int, optional
        Audits only so many clips, from each class in turn.
    classes : dict, optional
        For a class of the clips, the model's class: its name, a unique part of that, or its number.
        None leaves the class out. Classes that are not given are matched by name.
    negatives : str, Path or list, optional
        Classes of the clips, or further folders, that hold none of the model's classes.
    threshold : float, optional
        The probability at which a detector fires. By default, 0.5.
    retest : str, Path or Audit, optional
        An earlier audit of these clips. Only its findings are tested, and nothing new is looked for.
    baseline : str, Path or Audit, optional
        An earlier audit whose seed, matches, negatives and marks are taken over. Give it to `compare` too.
    seed : int, optional
        Makes the run repeatable.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    Audit, or with no model DataAudit
        It is also stored, so the dashboard's Saved page lists it.
    """
    source = replace(clip_source(clips, "needed", labels=labels, speakers=speakers, rate=rate), names=names)
    if model is None:
        if classes or negatives or any(each is not None for each in (threshold, retest, baseline)):
            raise EarmarkError(
                "classes, negatives, threshold, retest and baseline are about a model. Give one too."
            )
        return DataAudit(**vars(DataAuditRequest(source, seed, sample).run(Context(progress=progress))))
    request = AuditRequest(
        source,
        model if isinstance(model, Classifier) else load_model(model),
        {str(own): LEFT_OUT if name is None else str(name) for own, name in (classes or {}).items()},
        threshold,
        seed,
        Path(retest) if isinstance(retest, str) else retest,
        Path(baseline) if isinstance(baseline, str) else baseline,
        sample=sample,
    )
    return Audit._of(
        request.with_negatives(list(map(str, several(negatives)))).run(Context(progress=progress))
    )


def balance(
    clips: Any,
    audit: str | Path | Audit | DataAudit,
    out: str | Path,
    *,
    only: str | Iterable[str] = (),
    names: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Balanced:
    """Write a training folder in which an audit's findings no longer tell the label, and a challenge set.

    Parameters
    ----------
    clips : str, Path or DataFrame
        The clips that you train on, as `audit` takes them. They are never changed.
    audit : str, Path, Audit or DataAudit
        An audit of these clips, or of others with the same classes.
    out : str or Path
        A new folder. The challenge set goes beside it, with "-challenge" after its name.
    only : str or list, optional
        The kinds of finding to even out. By default, all that are suspicious.
    names, seed, progress
        As for `audit`.
    """
    source, kinds = (
        replace(clip_source(clips, "needed"), names=names),
        [only] if isinstance(only, str) else only,
    )
    request = BalanceRequest(
        source, Path(audit) if isinstance(audit, str) else audit, Path(out), tuple(kinds), seed
    )
    return request.run(Context(progress=progress))
