"""The Recognizer protocol, and recognizers by name. Torch is imported only for those that need it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..audio.clip import Clip
from ..errors import EarmarkError, import_extra
from ..storage.files import digest_of
from ..text.language_codes import ENGLISH, language_code, language_name
from .identity import LoadedModels, fingerprint
from .python_file import load_python_model
from .sources import is_python_source, locate, short_name

DEFAULT_RECOGNIZER = "facebook/wav2vec2-base-960h"
SUGGESTED_RECOGNIZERS = {
    DEFAULT_RECOGNIZER: "Downloads 380 MB on first use.",
    "openai/whisper-tiny": "Downloads 150 MB on first use.",
    "facebook/hubert-large-ls960-ft": "Downloads 1.3 GB on first use.",
    "quartznet": "Needs the nemo extra.",
}
_ONLY_ENGLISH = SUGGESTED_RECOGNIZERS.keys() - {"openai/whisper-tiny"}
OTHER_MODELS = "Name a model of that language, or a multilingual one such as openai/whisper-small."
_QUARTZNET = "QuartzNet15x5Base-En"


class Recognizer(Protocol):
    @property
    def fingerprint(self) -> str:
        """A key for caches, which changes whenever the output might."""

    def __call__(self, clip: Clip) -> str:
        """The words heard in a clip of any rate and length."""


@dataclass(frozen=True)
class FunctionRecognizer:
    """A recognizer whose `function` takes float32 samples of shape (samples,) at `rate`, and returns text."""

    fingerprint: str
    function: Callable[..., Any]
    rate: int = 16_000

    def __call__(self, clip: Clip) -> str:
        samples = clip.at_rate(self.rate).samples.copy()
        try:
            text = self.function(samples)
        except SystemExit as error:
            raise EarmarkError(f"The recognizer called sys.exit({error.code!r}) on {clip.name}.") from error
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

    @property
    def rate(self) -> int:
        return getattr(self.loaded, "rate", FunctionRecognizer.rate)

    @property
    def knows_only_english(self) -> bool:
        """Whether it is a suggested model of English, or a Whisper that takes no language."""
        takes_no_language = getattr(self.loaded, "language", ENGLISH) is None
        return takes_no_language or self.source.lower() in _ONLY_ENGLISH

    @property
    def writes_only_ascii(self) -> bool:
        """Whether its letters are just a to z, although it was not made for the language asked of it."""
        tokenizer = getattr(getattr(self.loaded, "processor", None), "tokenizer", None)
        if not tokenizer or getattr(self.loaded, "language", ENGLISH) != ENGLISH:
            return False
        return all(token.isascii() for token in tokenizer.get_vocab() if len(token) == 1 and token.isalpha())

    @property
    def is_half(self) -> bool:
        """Whether it is a network that computes in 16 bits."""
        return hasattr(self.loaded, "model") and self.loaded.model.dtype.itemsize == 2

    def __call__(self, clip: Clip) -> str:
        return self.loaded(clip)


_LOADED = LoadedModels[NamedRecognizer]()


def load_recognizer(
    source: str, *, language: str | None = None, full_precision: bool = False
) -> NamedRecognizer:
    """Load a transformers model by its hub name or folder, or `quartznet`, or `mine.py:function`."""
    source = _located(source)
    loaded = _load(source, language, full_precision)
    spoken = language or getattr(loaded, "language", None) or ENGLISH
    return NamedRecognizer(source, spoken, full_precision, loaded)


def cached_recognizer(
    source: str, *, language: str | None = None, full_precision: bool = False
) -> NamedRecognizer:
    """Load as `load_recognizer` does, but reuse the recognizer for as long as its files stay the same."""
    source = _located(source)

    def load() -> tuple[NamedRecognizer, str]:
        return load_recognizer(source, language=language, full_precision=full_precision), fingerprint(source)

    return _LOADED.get((source, language, full_precision), source, load)


def recognizer_of(
    model: str | Callable[..., Any], *, language: str | None = None, full_precision: bool = False
) -> NamedRecognizer:
    """Get a recognizer by its name, or make one from a function of samples."""
    if isinstance(model, str):
        recognizer = cached_recognizer(model, language=language, full_precision=full_precision)
        if language:
            _require_able(recognizer, language)
        return recognizer
    # Nothing says when a function in memory has changed, so it has no fingerprint and is never cached.
    loaded = FunctionRecognizer("", model, getattr(model, "sample_rate", FunctionRecognizer.rate))
    return NamedRecognizer(getattr(model, "__name__", "function"), language or ENGLISH, True, loaded)


def _require_able(recognizer: NamedRecognizer, language: str) -> None:
    if not (recognizer.knows_only_english or recognizer.writes_only_ascii):
        return
    from ..text.language import needs_more_than_ascii

    code = language_code(language)
    if code != ENGLISH and (recognizer.knows_only_english or needs_more_than_ascii(code)):
        limit = "knows only English" if recognizer.knows_only_english else "writes only the letters a to z"
        raise EarmarkError(
            f"{short_name(recognizer.source)} {limit}, so it cannot transcribe {language_name(code)}. "
            + OTHER_MODELS
        )


def _located(source: str) -> str:
    return locate(source) if is_python_source(source) or Path(source).is_dir() else source


def _load(source: str, language: str | None, full_precision: bool) -> Recognizer:
    if source.lower() == "quartznet":
        return FunctionRecognizer(digest_of(_QUARTZNET), _load_quartznet())
    if is_python_source(source):
        (function, rate), identity = load_python_model(source, _tried)
        return FunctionRecognizer(identity, function, rate)
    from .hub_recognizers import load_hub_recognizer

    return load_hub_recognizer(source, language=language, full_precision=full_precision)


def _tried(function: Callable[..., Any]) -> tuple[Callable[..., Any], int]:
    """The function and its rate, after a call that makes it load any weights that it loads lazily."""
    rate = getattr(function, "sample_rate", 16_000)
    if not isinstance(rate, int) or rate <= 0:
        raise EarmarkError(f"The recognizer's sample_rate must be a positive whole number, not {rate!r}.")
    with suppress(Exception, SystemExit):  # a real fault shows on the user's clips
        function(np.random.default_rng(0).uniform(-0.1, 0.1, rate).astype(np.float32))
    return function, rate


def _load_quartznet() -> Callable[[np.ndarray], str]:
    """NVIDIA's QuartzNet 15x5 through NeMo, as a function from 16 kHz samples to text."""
    from .device import pick_device

    models = import_extra("nemo.collections.asr.models", extra="nemo", purpose="QuartzNet")
    try:
        model = models.EncDecCTCModel.from_pretrained(_QUARTZNET, map_location=pick_device()).eval()
    except (OSError, ValueError) as error:
        raise EarmarkError(
            f"NeMo cannot get {_QUARTZNET}. Check your network connection, and that NeMo is older than 3.0."
        ) from error

    def recognize(samples: np.ndarray) -> str:
        heard = model.transcribe([samples], batch_size=1, verbose=False)[0]
        return getattr(heard, "text", heard)  # a string in NeMo 2.1, a Hypothesis since

    return recognize
