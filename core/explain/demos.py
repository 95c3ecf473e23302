"""The bundled clips. Each has its truth beside it, and explanations recorded earlier."""

from dataclasses import dataclass
from pathlib import Path

from ..storage.workspace import ASSETS


@dataclass(frozen=True)
class Demo:
    """`target` is the class to explain at first, if not the top one."""

    name: str
    title: str
    model: str
    truth_label: str
    target: str | None = None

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
SCENES = {"speech": "A voice", "music": "A tune", "dog": "A dog"}
DEMOS = (
    *(Demo(f"drums-{n}", f"Drums with {n} kick{'s' * (n > 1)}", "drums", "kick") for n in KICK_COUNTS),
    *(Demo(f"speech-{name}", f"“{text}”", "keyword", "little") for name, text in SENTENCES.items()),
    *(
        Demo(f"scene-{event}", f"{title} in the rain", "soundscape", event, event)
        for event, title in SCENES.items()
    ),
)
