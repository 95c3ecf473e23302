"""The Recognizer protocol, and recognizers by name."""

from typing import Protocol

from ..audio.clip import Clip

DEFAULT_RECOGNIZER = "facebook/wav2vec2-base-960h"
QUARTZNET = "quartznet"


class Recognizer(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes whenever the output might, so it can key a cache."""

    def __call__(self, clip: Clip) -> str:
        """The words heard in a clip of any rate and length."""
