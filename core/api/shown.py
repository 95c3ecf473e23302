"""What a notebook can do with the explanation of a class or of a word."""

import html
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..audio.codec import AUDIO_SUFFIXES
from ..audio.regions import Region
from ..errors import EarmarkError
from ..explain import explanation
from ..explain.events import Event
from ..report.explanation.exports import EXPORTS, as_html, suffix_of
from ..report.explanation.view import View
from ..storage.documents import Format
from ..storage.exports import check_not_input, write_export

if TYPE_CHECKING:
    import pandas as pd

_NOTEBOOK_HEIGHT = 820


class Shown(explanation.Explained):
    """An explanation that shows itself, and saves and loads as `_format`."""

    _format: ClassVar[Format[Any]]

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a `.json` file that `save` or the `explain` command wrote."""
        return replace(cls._format, type=cls).load(Path(path))

    @classmethod
    def _of(cls, result: Any, **at_hand: Any) -> Self:
        shown = cls(**{each.name: getattr(result, each.name) for each in fields(result) if each.init})
        vars(shown).update(at_hand)
        return shown

    def to_frame(self) -> "pd.DataFrame":
        """The curve: a row for each segment, with its `start`, `end`, `importance` and `signed` value."""
        import pandas as pd

        edges = self.segments.edges
        return pd.DataFrame(
            {"start": edges[:-1], "end": edges[1:], "importance": self.importance, "signed": self.signed}
        )

    def events_frame(self) -> "pd.DataFrame":
        """The events, strongest first: a row each, with the fields of `Event`."""
        import pandas as pd

        return pd.DataFrame(map(vars, self.events), columns=[each.name for each in fields(Event)])

    def save(
        self,
        path: str | Path,
        *,
        share: float | None = None,
        truth: Sequence[Region] = (),
        overwrite: bool = False,
    ) -> None:
        """Write the result to a file.

        Parameters
        ----------
        path : str or Path
            Its suffix picks the export: `.html` is a report that plays, `.csv` the curve, `.txt` Audacity
            labels, `.selections.txt` a Raven table, and `.wav` the clip without its important parts. Any
            other gives the whole result as JSON.
        share : float, optional
            Count this share of the clip as important, in place of the events.
        truth : sequence of Region, optional
            Annotated regions to score the curve against.
        overwrite : bool
            Replace a file that Earmark did not write, or that was edited since.
        """
        path, suffix = Path(path), suffix_of(Path(path))
        source = Path(self.clip_path or path.with_name(Path(self.clip_name).name))  # a Clip has only its name
        check_not_input(path, [source])
        if suffix in AUDIO_SUFFIXES and suffix not in EXPORTS:
            raise EarmarkError(f"The masked clip is saved as .wav, not as {suffix}.")
        if share is not None and not 0 <= share <= 1:
            raise EarmarkError(f"A share of the clip is from 0 to 1, not {share:g}.")
        if suffix == ".json" or suffix not in EXPORTS:
            write_export(path, self.to_json(truth), overwrite=overwrite or self._is_in(path))
        else:
            write_export(path, EXPORTS[suffix](self._view(share, truth)), overwrite=overwrite)

    def _is_in(self, path: Path) -> bool:
        """Whether a file holds this very result, so that replacing it loses none."""
        with suppress(EarmarkError):
            return self.load(path).to_json() == self.to_json()
        return False

    def _repr_html_(self) -> str:
        try:
            page = html.escape(as_html(self._view()).decode())
        except EarmarkError as error:
            return f"<p><b>{html.escape(self._headline())}</b> {html.escape(str(error))}</p>"
        return (
            f'<iframe srcdoc="{page}" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
        )

    def _view(self, share: float | None = None, truth: Sequence[Region] = ()) -> View:
        raise NotImplementedError

    def _headline(self) -> str:
        raise NotImplementedError
