"""How likely a recognizer finds each word of its transcript: under CTC, or by teacher forcing in Whisper.

A word's score is its log-odds. An error's score is the log-likelihood of the transcript, less that of the
transcript with this one error put right. One pass of the network scores every word.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.ndimage import median_filter

from ..audio.clip import Clip
from ..models.hub_recognizers import CtcRecognizer, WhisperRecognizer
from ..models.recognizer import NamedRecognizer
from ..models.word_times import token_starts
from ..storage.documents import to_plain
from ..storage.files import digest_of
from ..text.normalize import RULES_VERSION, language_of
from ..text.spoken import spoken_words
from .answer import Answer
from .transcript import Transcript

_LARGEST_SCORE = 200.0  # for a spelling that the frames cannot hold
_NEAREST_TO_CERTAIN = -1e-9
_WHISPER_FRAME_SECONDS, _SMOOTHED_FRAMES = 0.02, 7
_SPARE_TOKENS = 24


@dataclass
class WordEars:
    """The asker's ears for a recognizer that has odds. An answer's `text` is what is written, if it `writes`.

    At first, its `rows` (letters, 2) are each character's start and end in seconds. Ears that are `scoring`
    give each word's score instead, as (1, words), or nothing for a sound whose length has changed.
    """

    recognizer: NamedRecognizer
    odds: "_CtcOdds | _WhisperOdds"
    about: tuple[int, Transcript, np.ndarray] | None = None
    writes: bool = True
    work: float = field(default=0.0, init=False)
    batch_seconds = 0.0

    def scoring(self, clip: Clip, transcript: Transcript, times: np.ndarray) -> "WordEars":
        """The ears for versions of a clip, given its own transcript and letters' times."""
        return replace(self, about=(len(clip.samples), transcript, times))

    @property
    def key(self) -> str | None:
        fingerprint = self.recognizer.fingerprint
        return fingerprint and digest_of(to_plain([fingerprint, RULES_VERSION, self.about, self.writes]))

    @property
    def rate(self) -> int:
        return self.recognizer.rate

    def work_for(self, samples: int) -> float:
        return max(samples, self.odds.shortest_seconds * self.rate)

    def hear(self, sounds: Sequence[Clip], *, half: bool = False, afresh: bool = False) -> list[Answer]:
        self.work += sum(self.work_for(len(sound.samples)) for sound in sounds)
        return [self._answer(sound) for sound in sounds]

    def _answer(self, sound: Clip) -> Answer:
        heard = self.odds.encode(sound)
        if self.about is None:
            text = " ".join(self.odds.write(heard).split())
            times = self.odds.letter_times(heard, sound.seconds, text) if text else np.zeros((0, 2))
            return Answer(times.astype(np.float32), text)
        samples, transcript, times = self.about
        scores = (
            self.odds.scores(heard, transcript, times / sound.seconds)
            if len(sound.samples) == samples
            else []
        )
        rows = np.array([scores], np.float32).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        return Answer(rows, " ".join(self.odds.write(heard, transcript).split()) if self.writes else None)


def word_ears(recognizer: NamedRecognizer) -> WordEars | None:
    """Ears that score words, or None if the recognizer gives only text or its tokens are not letters."""
    loaded = recognizer.loaded
    if isinstance(loaded, WhisperRecognizer):
        return WordEars(recognizer, _WhisperOdds(loaded))
    if isinstance(loaded, CtcRecognizer) and getattr(
        loaded.processor.tokenizer, "word_delimiter_token", None
    ):
        return WordEars(recognizer, _CtcOdds(loaded))
    return None


def _log_odds(log_probability: float) -> float:
    below_one = min(log_probability, _NEAREST_TO_CERTAIN)
    return below_one - float(np.log(-np.expm1(below_one)))


@dataclass(frozen=True)
class _CtcOdds:
    recognizer: CtcRecognizer
    writes_slowly, shortest_seconds = False, 0

    @property
    def _tokenizer(self) -> Any:
        return self.recognizer.processor.tokenizer

    @cached_property
    def _alphabet(self) -> dict[str, int]:
        tokens = self._tokenizer.get_vocab()
        letters = {
            letter: number for letter, number in tokens.items() if len(letter) == 1 or letter[0] in "<["
        }
        other_case = {letter.swapcase(): number for letter, number in letters.items()}
        return other_case | letters | {" ": tokens.get(self._tokenizer.word_delimiter_token, self._unknown)}

    def _letters(self, text: str) -> list[str]:
        """The text's letters. A token such as <unk> is one letter, and takes one frame."""
        marks = "".join(f"{re.escape(letter)}|" for letter in self._alphabet if letter[1:])
        return re.findall(f"{marks}.", text)

    @property
    def _unknown(self) -> int:
        return self._tokenizer.unk_token_id

    def encode(self, clip: Clip) -> torch.Tensor:
        return self.recognizer.logits(clip.samples).cpu().double().log_softmax(-1)

    def write(self, frames: torch.Tensor, like: Transcript | None = None) -> str:
        return self._tokenizer.decode(frames.argmax(-1).tolist())

    def letter_times(self, frames: torch.Tensor, seconds: float, text: str) -> np.ndarray:
        # The spaces at the ends may have had no frames of their own.
        frames = torch.nn.functional.pad(frames, (0, 0, 1, 1))
        letters = self._letters(text)
        tokens = [self._alphabet.get(letter, self._unknown) for letter in (" ", *letters, " ")]
        starts = token_starts(frames.numpy(), tokens, blank=self._tokenizer.pad_token_id)
        spans = np.c_[starts[1:-1], starts[2:]].repeat(list(map(len, letters)), axis=0)
        return (spans - 1) * seconds / (len(frames) - 2)

    def scores(self, frames: torch.Tensor, transcript: Transcript, places: np.ndarray) -> list[float]:
        """Each word's score. `places` are the letters' times, as shares of the clip."""
        text = transcript.text
        spell = partial(self._spelling, in_english=language_of(transcript.normalizer) == "en")
        whole = self._likelihood(frames, spell(text))
        starts, scores = np.round(places[:, 0] * len(frames)).astype(int), []

        def cut_before(letter: int) -> int:
            """The cut before a letter, half way from the space or letter before it."""
            if not 0 < letter < len(text):
                return len(frames) if letter else 0
            return (starts[letter - 1 : letter + 1].sum() + 1) // 2

        for word in transcript.words:
            if word.is_error:
                scores.append(whole - self._likelihood(frames, spell(transcript.corrected(word))))
                continue
            start, end = word.letters
            own = frames[cut_before(start) : cut_before(end + (text[end : end + 1] == " "))]
            scores.append(_log_odds(self._likelihood(own, spell(word.heard))))
        return scores

    def _spelling(self, text: str, *, in_english: bool) -> list[int]:
        if in_english and "0" not in self._alphabet:
            text = re.sub(r"\S*\d\S*", lambda number: " ".join(spoken_words(number[0])), text)
        plain = text.replace("’", "'").replace("-", "-" if "-" in self._alphabet else " ")
        kept = "".join(
            letter for letter in self._letters(plain) if letter in self._alphabet or letter.isalnum()
        )
        return [self._alphabet.get(letter, self._unknown) for letter in self._letters(" ".join(kept.split()))]

    def _likelihood(self, frames: torch.Tensor, letters: list[int]) -> float:
        """The log of the probability that the frames spell this, with or without a space at either end."""
        ends = product([(), (self._alphabet[" "],)], repeat=2)
        spellings = list(dict.fromkeys((*left, *letters, *right) for left, right in ends))
        losses = torch.nn.functional.ctc_loss(
            frames[:, None].expand(-1, len(spellings), -1),
            torch.tensor([letter for each in spellings for letter in each], dtype=torch.long),
            [len(frames)] * len(spellings),  # type: ignore[arg-type]
            list(map(len, spellings)),  # type: ignore[arg-type]
            blank=self._tokenizer.pad_token_id,
            reduction="none",
        )
        return float((-losses).logsumexp(0))


@dataclass(frozen=True)
class _WhisperOdds:
    recognizer: WhisperRecognizer
    writes_slowly, shortest_seconds = True, 30

    def encode(self, clip: Clip) -> torch.Tensor:
        return self.recognizer.encode(clip)

    def write(self, encoded: torch.Tensor, like: Transcript | None = None) -> str:
        """Transcribe a version. It is stopped well past the length of `like`, since Whisper can loop."""
        most = self.recognizer.model.config.max_target_positions
        if like:
            most = 2 * max(len(self._tokens(each)[0]) for each in (like.text, like.reference or ""))
        return self.recognizer.decode(encoded, most + _SPARE_TOKENS)

    @torch.inference_mode()
    def letter_times(self, encoded: torch.Tensor, seconds: float, text: str) -> np.ndarray:
        """The path through the cross-attention of the heads that follow the speech."""
        tokens, offsets = self._tokens(text)
        frames = max(round(seconds / _WHISPER_FRAME_SECONDS), 1)
        attention = np.stack(list(self._attention(encoded, tokens, frames)))
        attention = (attention - attention.mean(1, keepdims=True)) / (attention.std(1, keepdims=True) + 1e-9)
        fit = median_filter(attention, (1, 1, _SMOOTHED_FRAMES)).mean(axis=0).T
        # When Whisper repeats itself, there can be more tokens than frames.
        repeats = -(-len(tokens) // len(fit))
        no_blank = np.pad(fit.repeat(repeats, axis=0), ((0, 0), (0, 1)), constant_values=-np.inf)
        starts = token_starts(no_blank, range(len(tokens)), blank=len(tokens)) * seconds / len(no_blank)
        times = np.zeros((len(text), 2))
        for at, (first, last) in enumerate(offsets):
            times[first:last] = starts[at : at + 2]
        return times

    @torch.inference_mode()
    def scores(self, encoded: torch.Tensor, transcript: Transcript, places: np.ndarray) -> list[float]:
        tokens, offsets = self._tokens(transcript.text)
        chances, scores = self._chances(encoded, tokens), []
        for word in transcript.words:
            if word.is_error:
                rival = self._chances(encoded, self._tokens(transcript.corrected(word))[0])
                scores.append(chances.sum() - rival.sum())
            else:
                own = (offsets[:, 1] > word.letters[0]) & (offsets[:, 0] < word.letters[1])
                scores.append(_log_odds(chances[:-1][own].sum()))
        return scores

    def _tokens(self, text: str) -> tuple[list[int], np.ndarray]:
        """The text's tokens and the one that ends it, with the slice of the text for each of the former."""
        tokenizer = self.recognizer.processor.tokenizer
        found = tokenizer(f" {text}".rstrip(), add_special_tokens=False, return_offsets_mapping=True)
        offsets = (np.array(found["offset_mapping"], dtype=int).reshape(-1, 2) - 1).clip(0)
        room = self.recognizer.model.config.max_target_positions - len(self.recognizer.prompt)
        return [*found["input_ids"][:room], tokenizer.eos_token_id], offsets[:room]

    def _states(self, encoded: torch.Tensor, tokens: list[int]) -> torch.Tensor:
        """The decoder's state where it predicts each token, given those before it."""
        given = torch.tensor([[*self.recognizer.prompt, *tokens[:-1]]], device=encoded.device)
        decoder = self.recognizer.model.get_decoder()
        return decoder(given, encoder_hidden_states=encoded, use_cache=False)[0][0, -len(tokens) :]

    def _chances(self, encoded: torch.Tensor, tokens: list[int]) -> np.ndarray:
        logits = self.recognizer.model.get_output_embeddings()(self._states(encoded, tokens))
        return logits.cpu().double().log_softmax(-1)[range(len(tokens)), tokens].numpy()

    def _attention(self, encoded: torch.Tensor, tokens: list[int], frames: int) -> Iterator[np.ndarray]:
        """Each head's attention (tokens, frames), which the fast attention kernels do not give."""
        model = self.recognizer.model
        layers, count = model.get_decoder().layers, model.config.decoder_attention_heads
        upper_half = list(product(range(len(layers) // 2, len(layers)), range(count)))
        seen: dict[torch.nn.Module, torch.Tensor] = {}
        with ExitStack() as hooks:
            for part in (
                each for layer in layers for each in (layer.encoder_attn.q_proj, layer.encoder_attn.k_proj)
            ):
                hooks.enter_context(
                    part.register_forward_hook(lambda part, _, out: seen.update({part: out[0]}))
                )
            self._states(encoded, tokens)
        for layer, head in getattr(model.generation_config, "alignment_heads", None) or upper_half:
            own = layers[layer].encoder_attn
            query, key = (seen[part].float().chunk(count, -1)[head] for part in (own.q_proj, own.k_proj))
            weights = query[-len(tokens) :] @ key[:frames].T / query.shape[-1] ** 0.5
            yield weights.softmax(-1).cpu().numpy()
