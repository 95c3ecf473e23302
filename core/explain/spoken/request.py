"""What can be asked about a recognizer's words: to explain one, and the Explain page's short questions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from ...ask.asker import answers_folder
from ...audio.clip import Clip
from ...audio.recent import recent_clip
from ...audio.regions import Region
from ...edits.segments import Segments
from ...errors import EarmarkError
from ...models.recognizer import DEFAULT_RECOGNIZER, recognizer_of
from ...models.spoken_language import language_warnings, normalizer_of
from ...requests import Context
from ...storage.documents import ResultKind
from ...text.language import require_language
from ...text.normalize import DEFAULT_NORMALIZER, named_language
from ..request import Audio, excerpt
from .result import LONGEST_SECONDS, WORD_EXPLANATIONS, Trial, WordExplanation
from .sounds import Sound
from .transcript import Transcript

if TYPE_CHECKING:
    from .listener import Listener

    Model = str | Callable[..., Any]
else:
    Model = str


@dataclass(frozen=True)
class WordRequest:
    """Explain a `word`, named as `Transcript.find` takes it. `reference` is what was said, if it is known."""

    audio: Audio
    model: Model = DEFAULT_RECOGNIZER
    word: str | int = 0
    reference: str | None = None
    normalizer: str = DEFAULT_NORMALIZER
    stretch: Region | None = None
    seed: int = 0

    job: ClassVar[str] = "word"
    result_kind: ClassVar[ResultKind[WordExplanation]] = WORD_EXPLANATIONS

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise EarmarkError(f"seed must be 0 or more, not {self.seed}.")

    def clip(self) -> Clip:
        return excerpt(self.audio if isinstance(self.audio, Clip) else recent_clip(self.audio), self.stretch)

    def listener(self, context: Context) -> "Listener":
        from .listener import Listener

        clip = check_length(self.clip())
        context.progress("Loading the recognizer", 0, 1)
        recognizer = recognizer_of(self.model, language=named_language(self.normalizer))
        normalizer = normalizer_of(recognizer, self.normalizer, "what was said", [self.reference or ""])
        listener = Listener(clip, recognizer, self.reference, normalizer, answers_folder(context.owner))
        require_language("the transcript", [self.reference or listener.transcript.text], normalizer)
        return listener

    def run(self, context: Context) -> WordExplanation:
        from .engine import explain_word

        listener = self.listener(context)
        listener.save()
        position, *others = listener.transcript.find(self.word)
        result = explain_word(listener, position, seed=self.seed, progress=context.progress)
        warnings = [*result.warnings, *language_warnings(listener.recognizer)]
        if others:
            number = 1 + sum(other < position for other in others)
            warnings.append(
                f"There are {1 + len(others)} of “{self.word}”, and this is {self.word}#{number}. "
                "Name another in that way."
            )
        path = None if isinstance(self.audio, Clip) else str(self.audio.absolute())
        result = replace(
            result,
            clip_digest=self.clip().digest,
            warnings=tuple(warnings),
            stretch=self.stretch,
            clip_path=path,
        )
        if path and result.model.fingerprint:
            WORD_EXPLANATIONS.store(result, context.owner)
        return result


def check_length(clip: Clip) -> Clip:
    if clip.seconds > LONGEST_SECONDS:
        raise EarmarkError(
            f"{clip.name} lasts {clip.seconds:,.1f} s, and a word is explained in {LONGEST_SECONDS} s at "
            "most. Choose the part that holds it (--stretch)."
        )
    return clip


@dataclass(frozen=True)
class Heard:
    """A clip's transcript, and what the first of its words would cost: `passes` at about `pass_seconds`."""

    transcript: Transcript
    segments: Segments
    fingerprint: str
    passes: int
    pass_seconds: float


@dataclass(frozen=True)
class Listen:
    about: WordRequest

    def run(self, context: Context) -> Heard:
        from .engine import shared_sounds

        listener = self.about.listener(context)
        listener.save()
        passes = sum(not listener.knows(sound) for sound in shared_sounds(listener, self.about.seed))
        fingerprint = listener.recognizer.fingerprint
        return Heard(listener.transcript, listener.segments, fingerprint, passes, listener.pass_seconds)


@dataclass(frozen=True)
class Try:
    """What the recognizer makes of a sound, such as the user's own mask, and of the word at `position`."""

    about: WordRequest
    sound: Sound
    position: int | None

    def run(self, context: Context) -> Trial:
        listener = self.about.listener(context)
        if self.position is None:
            return Trial(self.sound, listener.hear(self.sound, write=True).text or "", None, False, False)
        return listener.trial(self.sound, self.position)
