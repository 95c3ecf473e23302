"""The bundled clips. Each has its truth beside it, and explanations recorded earlier."""

from dataclasses import dataclass
from pathlib import Path

from ..storage.workspace import ASSETS


@dataclass(frozen=True)
class Demo:
    name: str
    title: str
    model: str
    truth_label: str

    @property
    def audio(self) -> Path:
        return ASSETS / "clips" / f"{self.name}.flac"

    @property
    def labels(self) -> Path:
        return self.audio.with_suffix(".txt")


KICK_COUNTS = (3, 1, 5)
SENTENCES = {
    "boat": "The little boat drifted past the harbour wall before dawn.",
    "salt": "Stir the soup, add a little salt, and let it simmer.",
    "twice": "With a little patience, the garden grew a little greener.",
    "kettle": "The kettle whistled in the middle of the night.",
}
DEMOS = (
    *(Demo(f"drums-{n}", f"Drums with {n} kick{'s' * (n > 1)}", "drums", "kick") for n in KICK_COUNTS),
    *(Demo(f"speech-{name}", f"“{text}”", "keyword", "little") for name, text in SENTENCES.items()),
)
