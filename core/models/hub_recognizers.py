"""Speech recognizers from transformers: any CTC model (wav2vec2, HuBERT) and Whisper.

Clips go through one at a time, because padding a batch changes what wav2vec2-base hears.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..storage.files import digest_of
from ..text.language_codes import ENGLISH, language_code
from .device import pick_device, recognizer_dtype
from .hub import TOKENIZER, from_pretrained, load_network
from .identity import fingerprint
from .precision import use_channels_last_convolutions
from .sources import locate

_CTC_WINDOW_SECONDS = 30
_CTC_CONTEXT_SECONDS = 2
SHORTEST_SECONDS = 0.1
TUNED_LANGUAGE = "earmark_language"  # in the config of a model that Earmark has fine-tuned


@dataclass(frozen=True)
class CtcRecognizer:
    fingerprint: str
    model: Any
    processor: Any

    @property
    def language(self) -> str:
        adapter = getattr(self.processor.tokenizer, "target_lang", None)
        return adapter or getattr(self.model.config, TUNED_LANGUAGE, ENGLISH)

    @property
    def rate(self) -> int:
        return self.processor.feature_extractor.sampling_rate

    def __call__(self, clip: Clip) -> str:
        tokens: list[int] = []
        for window, first, last in _windows(clip.at_rate(self.rate).samples, self.rate):
            frames = self.logits(window).argmax(-1).tolist()
            tokens += frames[round(first * len(frames)) : round(last * len(frames))]
        return self.processor.tokenizer.decode(tokens).strip()

    @torch.inference_mode()
    def logits(self, samples: np.ndarray) -> torch.Tensor:
        """The logits of shape (frames, vocabulary), for samples at the recognizer's own rate."""
        samples = np.pad(samples, (0, max(0, int(SHORTEST_SECONDS * self.rate) - len(samples))))
        inputs = self.processor.feature_extractor(samples, sampling_rate=self.rate, return_tensors="pt")
        return _checked(self.model(**inputs.to(self.model.device, self.model.dtype)).logits[0])


@dataclass(frozen=True)
class WhisperRecognizer:
    fingerprint: str
    model: Any
    processor: Any
    language: str | None

    @property
    def rate(self) -> int:
        return self.processor.feature_extractor.sampling_rate

    @property
    def prompt(self) -> list[int]:
        """The tokens that come before the text."""
        settings, task = self.model.generation_config, []
        if self.language:
            task = [settings.lang_to_id[f"<|{self.language}|>"], settings.task_to_id["transcribe"]]
        return [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]

    def __call__(self, clip: Clip) -> str:
        samples = clip.at_rate(self.rate).samples
        # The extractor's default would silently keep the first 30 s.
        is_long = len(samples) > self.processor.feature_extractor.n_samples
        return self._generate(**self._features(samples, is_long=is_long), return_timestamps=is_long)

    @torch.inference_mode()
    def encode(self, clip: Clip) -> torch.Tensor:
        """The encoder's output for the first 30 s."""
        features = self._features(clip.at_rate(self.rate).samples, is_long=False)
        return self.model.get_encoder()(features["input_features"])[0]

    def decode(self, encoded: torch.Tensor, most_tokens: int) -> str:
        from transformers.modeling_outputs import BaseModelOutput

        longest = min(len(self.prompt) + most_tokens, self.model.config.max_target_positions)
        outputs = BaseModelOutput(encoded)
        return self._generate(encoder_outputs=outputs, return_timestamps=False, max_length=longest)

    def _features(self, samples: np.ndarray, *, is_long: bool) -> Any:
        return self.processor.feature_extractor(
            samples,
            sampling_rate=self.rate,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=not is_long,
            padding="longest" if is_long else "max_length",
        ).to(self.model.device, self.model.dtype)

    @torch.inference_mode()
    def _generate(self, **inputs: Any) -> str:
        # Left to guess, Whisper may answer accented English in another language.
        prompt = {"language": self.language, "task": "transcribe"} if self.language else {}
        tokens = self.model.generate(**inputs, **prompt)
        return self.processor.tokenizer.decode(tokens[0], skip_special_tokens=True).strip()


def load_hub_recognizer(
    source: str, *, language: str | None = None, full_precision: bool = False
) -> CtcRecognizer | WhisperRecognizer:
    """Load a hub name or a folder.

    `language` is told to a multilingual Whisper, or picks an adapter. Without it, a model keeps its own.
    """
    import transformers

    config = from_pretrained(transformers.AutoConfig, source)
    is_whisper = config.model_type == "whisper"
    if not is_whisper and not any(name.endswith("ForCTC") for name in config.architectures or ()):
        raise EarmarkError(
            f"{source} is not a speech recognizer. Name a CTC model, such as "
            "facebook/wav2vec2-base-960h, or a Whisper model, such as openai/whisper-tiny."
        )
    device = pick_device()
    dtype = torch.float32 if full_precision else recognizer_dtype(device)
    identity = [fingerprint(locate(source) if Path(source).is_dir() else source), str(dtype)]
    if not is_whisper:
        model, processor = load_ctc(source, dtype, language)
        spoken = getattr(processor.tokenizer, "target_lang", None)
        return ctc_recognizer(digest_of([*identity, spoken]), model, processor)
    loader, needs = transformers.WhisperForConditionalGeneration, "generation_config.json"
    model = load_network(loader, source, needs=needs, dtype=dtype).to(device).eval()
    processor = from_pretrained(transformers.AutoProcessor, source, needs=TOKENIZER)
    model.get_output_embeddings().register_forward_hook(lambda _, __, logits: _checked(logits))
    spoken = _whisper_language(model, language or _own_language(model, processor.tokenizer))
    return WhisperRecognizer(digest_of([*identity, spoken]), model, processor, spoken)


def load_ctc(source: str, dtype: torch.dtype, language: str | None = None) -> tuple[Any, Any]:
    """The model, as transformers has it, and its processor, without any language model."""
    import transformers

    model = load_network(transformers.AutoModelForCTC, source, dtype=dtype)
    extractor = from_pretrained(transformers.AutoFeatureExtractor, source)
    tokenizer = from_pretrained(transformers.AutoTokenizer, source, needs=TOKENIZER)
    if getattr(model.config, "adapter_attn_dim", None) and getattr(tokenizer, "target_lang", None):
        _use_adapter(source, model, tokenizer, language or tokenizer.target_lang)
    # The repository's own processor would need pyctcdecode for its language model.
    is_wav2vec2 = isinstance(extractor, transformers.Wav2Vec2FeatureExtractor)
    if is_wav2vec2 or isinstance(extractor, transformers.SeamlessM4TFeatureExtractor):
        kind = transformers.Wav2Vec2Processor if is_wav2vec2 else transformers.Wav2Vec2BertProcessor
        processor = kind(extractor, tokenizer)
    else:
        processor = from_pretrained(transformers.AutoProcessor, source, needs=TOKENIZER)
    return model.to(pick_device()).eval(), processor


def _use_adapter(source: str, model: Any, tokenizer: Any, language: str) -> None:
    """Switch MMS to a language's adapter and alphabet, named by three letters and perhaps a script."""
    import langcodes

    known = sorted(tokenizer.vocab)
    if len(known) == 1:
        return
    code = language
    if language not in known:
        with suppress(LookupError, ValueError):
            code = langcodes.Language.get(language).to_alpha3()
    if code not in known:
        near = [each for each in known if each.startswith(code)] or known[:8]
        raise EarmarkError(f"{source} has no adapter for {language!r}. It has such as {', '.join(near)}.")
    is_folder = Path(source).is_dir()
    if is_folder and code == tokenizer.target_lang and not any(Path(source).glob(f"adapter.{code}.*")):
        return  # saved with this adapter among its own weights
    try:
        model.load_adapter(code)
    except (OSError, ValueError) as error:
        raise EarmarkError(f"Cannot get the adapter for {code!r} of {source}: {error}") from error
    tokenizer.set_target_lang(code)


def ctc_recognizer(fingerprint: str, model: Any, processor: Any) -> CtcRecognizer:
    """Wrap a CTC model, changing it in place: in 16 bits it gets faster convolutions and cannot be saved."""
    if model.dtype != torch.float32:
        use_channels_last_convolutions(model)
    return CtcRecognizer(fingerprint, model, processor)


def _checked(logits: torch.Tensor) -> torch.Tensor:
    if logits.isnan().any():
        raise EarmarkError("The recognizer's output is not a number (NaN), so it has no transcript.")
    return logits


def _own_language(model: Any, tokenizer: Any) -> str:
    """The language that a Whisper was saved with. Recipes for fine-tuning keep it in different places."""
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    settings = model.generation_config
    codes = {number: code for code, number in getattr(settings, "lang_to_id", {}).items()}
    prompts = [getattr(each, "forced_decoder_ids", None) or () for each in (settings, model.config)]
    forced = [codes.get(token) for prompt in prompts for _, token in prompt]
    saved = [getattr(each, "language", None) for each in (settings, tokenizer)]
    name = next(each for each in (*saved, *forced, ENGLISH) if isinstance(each, str)).lower().strip("<|>")
    return TO_LANGUAGE_CODE.get(name, name)


def _whisper_language(model: Any, language: str) -> str | None:
    settings = model.generation_config
    if not getattr(settings, "is_multilingual", False):
        return None
    if f"<|{language}|>" not in settings.lang_to_id:
        with suppress(EarmarkError):
            language = language_code(language)
    if f"<|{language}|>" not in settings.lang_to_id:
        raise EarmarkError(f"Whisper does not know the language {language!r}. Use a code such as en or de.")
    return language


def _windows(samples: np.ndarray, rate: int) -> Iterator[tuple[np.ndarray, float, float]]:
    """Overlapping windows, each with the fractions between which its output counts."""
    step, context = _CTC_WINDOW_SECONDS * rate, _CTC_CONTEXT_SECONDS * rate
    for start in range(0, len(samples), step):
        left = min(start, context)
        window = samples[start - left : start + step + context]
        yield window, left / len(window), min(1.0, (left + step) / len(window))
