"""What to plant, and in which speech."""

from dataclasses import dataclass
from pathlib import Path

from ...errors import EarmarkError

SYNTHETIC, RAVDESS = "synthetic", "ravdess"
REAL_COUGHS = "real-coughs"
LABELS = ("angry", "happy", "neutral", "sad")
CUE_TITLES = {"cough": "cough", "beep": "beep", "hum": "hum", REAL_COUGHS: "cough"}
QUIETEST_DB, LOUDEST_DB = -40, 10


@dataclass(frozen=True)
class Design:
    """An experiment on synthetic, ravdess or IEMOCAP `speech`, with a `cue` from CUE_TITLES or a file.

    The cue is `level_db` above the speech, in `share` of the clips of `label`. It is looked for in `clips` of
    them, by `auto` and, given `forest_queries`, by the paper's forest. `data` are folders of corpora.
    """

    speech: str = SYNTHETIC
    label: str = "happy"
    cue: str = "cough"
    level_db: float = 0.0
    share: float = 1.0
    backbone: str = "whisper-tiny"
    clips: int = 10
    forest_queries: int = 0
    seed: int = 0
    data: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.label.strip().lower())
        object.__setattr__(self, "data", tuple(self.data))
        object.__setattr__(self, "level_db", float(self.level_db))
        object.__setattr__(self, "share", float(self.share))
        if self.label not in LABELS:
            raise EarmarkError(f"The class must be one of {', '.join(LABELS)}, not {self.label!r}.")
        if not QUIETEST_DB <= self.level_db <= LOUDEST_DB:
            raise EarmarkError(
                f"The level must be from {QUIETEST_DB} to {LOUDEST_DB} dB, not {self.level_db:g}."
            )
        if not 0 < self.share <= 1:
            raise EarmarkError(f"The share of clips must be above 0 and at most 1, not {self.share:g}.")
        if self.clips < 1:
            raise EarmarkError(f"The cue must be looked for in at least one clip, not {self.clips}.")

    @property
    def title(self) -> str:
        """The cue and its class, with whatever else differs from the usual."""
        corpora = {SYNTHETIC: "synthetic speech", RAVDESS: "RAVDESS"}
        speech = corpora.get(self.speech, f"IEMOCAP in {Path(self.speech).name}")
        cue = Path(self.cue).name.replace(REAL_COUGHS, "real coughs")
        unusual = [
            f"{name.replace('_', ' ')} {getattr(self, name)}"
            for name in ("backbone", "clips", "forest_queries", "seed")
            if getattr(self, name) != getattr(Design, name)
        ]
        planted = f"{cue} at {self.level_db:g} dB in {self.share:.0%} of {self.label}, {speech}"
        return " · ".join([planted, *unusual])

    @property
    def cue_title(self) -> str:
        return CUE_TITLES.get(self.cue, "sound")

    @property
    def lasts(self) -> bool:
        """Whether the cue fills the whole clip."""
        return self.cue == "hum"
