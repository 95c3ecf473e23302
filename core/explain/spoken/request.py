"""What can be asked about a recognizer's words: to explain one, and the Explain page's short questions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from ...ask.asker import answers_folder
from ...ask.transcript import Transcript
from ...audio.clip import Clip
from ...audio.recent import recent_clip
from ...audio.regions import Region
from ...edits.masks import Masked
from ...edits.segments import Segments
from ...errors import EarmarkError
from ...models.classifier import Classifier
from ...models.recognizer import DEFAULT_RECOGNIZER, recognizer_of
from ...models.spoken_language import language_warnings, normalizer_of
from ...requests import Context
from ...storage.documents import ResultKind
from ...text.language import require_language
from ...text.normalize import DEFAULT_NORMALIZER, named_language
from ..request import Audio, excerpt
from .result import LONGEST_SECONDS, SEGMENT_SECONDS, WORD_EXPLANATIONS, Trial, WordExplanation
from .task import WordTask

if TYPE_CHECKING:
    Model = str | Callable[..., Any]
else:
    Model = str


@dataclass(frozen=True)
class WordRequest:
    """Explain a `word`, named as `Transcript.find` takes it. `reference` is what was said, if it is known."""

    audio: Audio
    model: Model = DEFAULT_RECOGNIZER
    word: str | int | None = 0
    reference: str | None = None
    normalizer: str = DEFAULT_NORMALIZER
    stretch: Region | None = None
    seed: int = 0

    job: ClassVar[str] = "word"
    result_kind: ClassVar[ResultKind[WordExplanation]] = WORD_EXPLANATIONS

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise EarmarkError(f"seed must be 0 or more, not {self.seed}.")
        if self.word is None:
            raise EarmarkError("Name a word to explain (--word). `earmark transcribe` shows what is written.")
        if isinstance(self.model, Classifier) or not (isinstance(self.model, str) or callable(self.model)):
            raise EarmarkError("A word comes from a speech recognizer. Give its name or a function.")

    def clip(self) -> Clip:
        clip = excerpt(self.audio if isinstance(self.audio, Clip) else recent_clip(self.audio), self.stretch)
        if clip.seconds > LONGEST_SECONDS:
            raise EarmarkError(
                f"{clip.name} lasts {clip.seconds:,.1f} s, and a word is explained in {LONGEST_SECONDS} s at "
                "most. Choose the part that holds it (--stretch)."
            )
        if clip.seconds <= SEGMENT_SECONDS:
            raise EarmarkError(f"The clip lasts {clip.seconds:.3f} s, which is too short to mask.")
        return clip

    def task(self, context: Context) -> WordTask:
        clip = self.clip()
        context.progress("Loading the recognizer", 0, 1)
        recognizer = recognizer_of(self.model, language=named_language(self.normalizer))
        normalizer = normalizer_of(recognizer, self.normalizer, "what was said", [self.reference or ""])
        task = WordTask.of(clip, recognizer, self.reference, normalizer, answers_folder(context.owner))
        require_language("the transcript", [self.reference or task.transcript.text], normalizer)
        return task

    def run(self, context: Context) -> WordExplanation:
        from .engine import explain_word

        task = self.task(context)
        assert self.word is not None
        position, *others = task.transcript.find(self.word)
        result = explain_word(task, position, seed=self.seed, progress=context.progress)
        warnings = [*result.warnings, *language_warnings(task.recognizer)]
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
        from .engine import shared_edits

        task = self.about.task(context)
        passes = sum(asker.unsaved(task.clip, edits) for asker, edits in shared_edits(task, self.about.seed))
        seconds = task.asker.cost(task.clip, 1).seconds
        return Heard(task.transcript, task.segments, task.recognizer.fingerprint, passes, seconds)


@dataclass(frozen=True)
class Try:
    """What the recognizer makes of the user's own mask, and of the word at `position`."""

    about: WordRequest
    mask: Masked
    position: int | None

    def run(self, context: Context) -> Trial[Masked]:
        task = self.about.task(context)
        if self.position is None:
            return Trial(self.mask, task.asker.answer(task.clip, self.mask).text or "", None, False, False)
        return task.trial(self.mask, self.position)
