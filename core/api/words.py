"""A recognizer's word, as `explain` gives it to a notebook."""

from collections.abc import Sequence
from pathlib import Path

from ..audio.clip import Clip
from ..audio.regions import Region
from ..edits.masks import Masked
from ..errors import EarmarkError
from ..explain.events import Event
from ..explain.request import unchanged
from ..explain.settings import Settings
from ..explain.spoken import result
from ..explain.spoken.request import WordRequest
from ..report.explanation import spoken
from ..report.explanation.view import View
from .shown import Shown


class WordExplanation(result.WordExplanation, Shown):
    __doc__ = result.WordExplanation.__doc__

    _clip: Clip | None = None
    _format = result.WORD_EXPLANATIONS
    # The manual lets a program read these of any explanation.
    detections, trust, fidelity, passes = (), None, None, None

    @property
    def settings(self) -> Settings:
        return Settings(fill="zeros", seed=self.seed)

    @property
    def findings(self) -> dict[str, str]:
        """Was it heard or guessed, what tipped it, and what fixes it: each question with its answer."""
        return spoken.findings(self)

    def lifted(self, event: Event | None = None) -> tuple[Clip, Clip]:
        """One of the `events` by itself, and the clip without it. By default, all the events in favour."""
        if not (inside := self.segments.covered_by([event] if event else self.supporting)).any():
            raise EarmarkError(f"Nothing in {self.clip_name} stands out, so there is no sound to lift.")
        clip = self._view().clip
        alone, rest = (Masked.keeping(kept, self.segments).render(clip) for kept in (inside, ~inside))
        return alone, rest

    def _headline(self) -> str:
        return spoken.headline(self)

    def _view(self, share: float | None = None, truth: Sequence[Region] = ()) -> View:
        if share is not None:
            raise EarmarkError("A word's important parts are its events, so it takes no share.")
        stored = WordRequest(Path(self.clip_path or ""), stretch=self.stretch)
        clip = self._clip or (stored.clip() if self.clip_path else None)
        return spoken.word_view(unchanged(clip, self), self, truth=truth)
