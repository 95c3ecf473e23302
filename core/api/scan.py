"""`scan`, and its result as a notebook needs it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..comparison import Comparison
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..progress import Progress, no_progress
from ..report.scan import words
from ..report.scan.exports import EXPORTS, write_negatives
from ..requests import Context
from ..scan import result
from ..scan.baseline import compare_scans
from ..scan.counting import Counted
from ..scan.request import ScanRequest
from ..storage.exports import save_as
from .arguments import several

if TYPE_CHECKING:
    import pandas as pd

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True, repr=False)
class Scan(result.Scan):
    """A detector's alarms over some recordings.

    Attributes
    ----------
    hours : float
        The length of all that was scanned.
    detections, per_class, groups_by_cost : list of dict
        The rows that the command's `--json` gives as `detections`, `per_class` and `groups`.
    notes : tuple of str
        Reasons to doubt the result. `skipped` says why each file that was left out was.
    """

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `scan` command wrote."""
        return cls(**vars(result.SCANS.load(Path(path))))

    def at(self, threshold: float) -> Self:
        """The same scan at another threshold, which asks the model nothing."""
        return replace(self, threshold=threshold)

    @property
    def detections(self) -> list[dict[str, Any]]:
        return words.detection_rows(self._counted)

    @property
    def per_class(self) -> list[dict[str, Any]]:
        return words.class_rows(self._counted)

    @property
    def groups_by_cost(self) -> list[dict[str, Any]]:
        return words.group_rows(self._counted)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each detection: `file`, `start`, `end`, `label`, `score`, `is_right` and `group`."""
        import pandas as pd

        return pd.DataFrame(self.detections, columns=words.DETECTION_COLUMNS)

    def curve_frame(self) -> "pd.DataFrame":
        """A row for each class and threshold, with its `recall` and `false_alarms_per_hour`."""
        import pandas as pd

        return pd.DataFrame(
            words.figures_row(e) for track in self._counted.tracks.values() for e in track.curve
        )

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write detections to `.csv`, `.selections.txt` or Audacity's `.txt`, or a baseline to `.json`."""
        save_as(path, EXPORTS, self._counted, overwrite=overwrite)

    def save_negatives(self, folder: str | Path, *, overwrite: bool = False) -> int:
        """Write each false alarm as a clip, in a subfolder `not LABEL`, and return their number."""
        return write_negatives(self._counted, Path(folder), overwrite=overwrite)

    def compare(self, baseline: "str | Path | Scan") -> Comparison:
        """What has changed since an earlier scan of these recordings, and whether that `fails`."""
        return compare_scans(baseline if isinstance(baseline, Scan) else Scan.load(baseline), self)

    def __str__(self) -> str:
        return "\n".join(words.as_lines(self._counted))

    @cached_property
    def _counted(self) -> Counted:
        return Counted.of(self)


def scan(
    sources: Paths,
    model: str | Path | Classifier | Callable[..., Any],
    *,
    target: str | int | Iterable[str | int] = (),
    truth: Paths = (),
    truth_label: str | Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    negatives: Paths = (),
    threshold: float | None = None,
    alarms_per_hour: float | None = None,
    channel: int | None = None,
    explained: int | None = None,
    progress: Progress = no_progress,
) -> Scan:
    """Count a detector's false alarms in hours of audio, and find what sets them off.

    Parameters
    ----------
    sources : str, Path or list
        Recordings of any length, or folders of them.
    model : str, Path, callable or loaded model
        Anything that `load_model` takes or gives.
    target : str, int or list, optional
        The classes to scan for. By default, those that the truth names, or else all.
    truth : str, Path or list, optional
        Label files, or folders of them.
    truth_label : str or list, optional
        The labels that count as the target, if they are not its name.
    columns : mapping, optional
        The column for a role in a table of labels, as in `{"label": "Species"}`.
    negatives : str, Path or list, optional
        More recordings or folders, which hold none of the classes.
    threshold : float, optional
        The probability at which the model fires. By default its own, or else 0.5.
    alarms_per_hour : float, optional
        The rate of false alarms for which to suggest a threshold.
    channel : int, optional
        Hear only this channel, counted from 1. By default, the channels are mixed.
    explained : int, optional
        How many of the strongest alarms to explain and group. By default 20 an hour, from 48 to 200.
    progress : callable, optional
        Called with (stage, done, total).
    """
    request = ScanRequest(
        tuple(map(Path, several(sources))),
        model if isinstance(model, Classifier) else load_model(model),
        tuple(map(str, several(target))),
        tuple(map(Path, several(truth))),
        tuple(map(Path, several(negatives))),
        threshold,
        alarms_per_hour,
        channel,
        tuple(map(str, several(truth_label))),
        dict(columns or {}),
        explained,
    )
    return Scan(**vars(request.run(Context(progress=progress))))
