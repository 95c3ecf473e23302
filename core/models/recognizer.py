"""The Recognizer protocol, and recognizers by name. Torch is imported only for those that need it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..storage.files import digest_of
from .python_file import is_python_source, load_python_object
from .sources import fingerprint, locate

DEFAULT_RECOGNIZER = "facebook/wav2vec2-base-960h"
SUGGESTED_RECOGNIZERS = {
    DEFAULT_RECOGNIZER: "Downloads 380 MB on first use.",
    "openai/whisper-tiny": "Downloads 150 MB on first use.",
    "facebook/hubert-large-ls960-ft": "Downloads 1.3 GB on first use.",
    "quartznet": "Needs the nemo extra.",
}


class Recognizer(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes whenever the output might, so it can key a cache."""

    def __call__(self, clip: Clip) -> str:
        """The words heard in a clip of any rate and length."""


@dataclass(frozen=True)
class FunctionRecognizer:
    """`function` takes float32 samples of shape (samples,) at `rate`, and returns the text."""

    fingerprint: str
    function: Callable[..., Any]
    rate: int = 16_000

    def __call__(self, clip: Clip) -> str:
        samples = clip.at_rate(self.rate).samples.copy()
        try:
            text = self.function(samples)
        except Exception as error:
            raise EarmarkError(
                f"The recognizer failed on {clip.name} with {type(error).__name__}: {error}"
            ) from error
        if not isinstance(text, str):
            raise EarmarkError(f"The recognizer must return a str, but gave {type(text).__name__}.")
        return text


@dataclass(frozen=True)
class NamedRecognizer:
    """A recognizer with what another process needs to load it."""

    source: str
    language: str
    full_precision: bool
    loaded: Recognizer

    @property
    def fingerprint(self) -> str:
        return self.loaded.fingerprint

    def __call__(self, clip: Clip) -> str:
        return self.loaded(clip)


def load_recognizer(source: str, *, language: str = "en", full_precision: bool = False) -> NamedRecognizer:
    """`source` is a transformers model (hub name or folder), `quartznet`, or `mine.py:function`."""
    loaded = _load(source, language, full_precision)
    is_local = is_python_source(source) or Path(source).is_dir()
    return NamedRecognizer(locate(source) if is_local else source, language, full_precision, loaded)


def _load(source: str, language: str, full_precision: bool) -> Recognizer:
    if source.lower() == "quartznet":
        from .quartznet import QUARTZNET, load_quartznet

        return FunctionRecognizer(digest_of(QUARTZNET), load_quartznet())
    if is_python_source(source):
        return _from_python(locate(source))
    from .hub_recognizers import load_hub_recognizer

    return load_hub_recognizer(source, language=language, full_precision=full_precision)


def _from_python(source: str) -> Recognizer:
    function = load_python_object(source)
    rate = getattr(function, "sample_rate", 16_000)
    if not isinstance(rate, int) or rate <= 0:
        raise EarmarkError(f"The recognizer's sample_rate must be a positive whole number, not {rate!r}.")
    return FunctionRecognizer(digest_of([source, fingerprint(source)]), function, rate)
