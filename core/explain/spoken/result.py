"""The explanation of a recognizer's word, with every version that was transcribed for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ...ask.transcript import Transcript, Word
from ...audio.regions import Region
from ...edits.effects import Effect
from ...edits.masks import Masked
from ...edits.segments import Span
from ...errors import EarmarkError
from ...models.sources import short_name
from ...models.target import WordTarget
from ...storage.documents import Body, ResultKind
from ...storage.files import digest_of
from ...text.normalize import DEFAULT_NORMALIZER
from ..explanation import Explained

LONGEST_SECONDS = 30  # all that Whisper hears at once
SEGMENT_SECONDS = 0.1

Origin = Literal["heard", "guessed", "invented"]
Sound = TypeVar("Sound", bound=Masked | Effect, covariant=True)


@dataclass(frozen=True)
class Trial(Generic[Sound]):
    """What the recognizer wrote for a `sound`, and whether that has the word, or what was said in its place.

    `value` is the word's probability. It is None for a change that moves the word in time.
    """

    sound: Sound
    text: str
    value: float | None
    is_written: bool
    is_restored: bool


def hidden_by(mask: Masked) -> tuple[Region, ...]:
    """The stretches that are silenced, or the boxes whose band is taken out."""
    return mask.lift.boxes if mask.lift else mask.spans


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WordExplanation(Explained):
    """Why a recognizer wrote a word. It has a curve and events as an `Explanation` does, and these.

    Attributes
    ----------
    transcript : Transcript
        Its `text`, the `reference`, and the `words`, of which the one at `position` is explained.
    origin : {"heard", "guessed", "invented"} or None
        Whether the word goes when its `place` is silenced. None if it was dropped, or if that is unclear.
    place : Region or None
        Where the word lies, with up to 0.2 s of any event that touches it.
    is_over_background : bool
        Whether nothing in that place is louder than the clip's background.
    masks_tried, bands_tried, changes_tried : tuple of Trial
        The versions that were transcribed: with stretches silenced, without a band, and slightly changed.
    new_queries : int
        The recognizer's passes in this run, which are few if another word of the clip saved its answers.
    """

    transcript: Transcript
    position: int
    seed: int
    origin: Origin | None
    place: Region | None
    is_over_background: bool
    masks_tried: tuple[Trial[Masked], ...]
    bands_tried: tuple[Trial[Masked], ...]
    changes_tried: tuple[Trial[Effect], ...]
    new_queries: int

    @property
    def word(self) -> Word:
        return self.transcript.words[self.position]

    @property
    def explained(self) -> WordTarget:
        return self.transcript.target(self.position)

    @property
    def key(self) -> str:
        about = [self.model.fingerprint or "", self.transcript.reference, self.transcript.normalizer]
        return f"{self.clip_digest}/{digest_of([*about, self.position])}"

    @property
    def title(self) -> str:
        return f"{self.explained.quoted}, word {self.position + 1} of {self.clip_name} · {self.recipe}"

    @property
    def recipe(self) -> str:
        rules = self.transcript.normalizer
        return short_name(self.model.source) + f" · {rules}" * (rules != DEFAULT_NORMALIZER)

    @property
    def trials(self) -> tuple[Trial[Masked | Effect], ...]:
        return (*self.masks_tried, *self.bands_tried, *self.changes_tried)

    @property
    def fixes(self) -> list[Trial[Masked | Effect]]:
        """The trials that put an error right and leave fewer errors in all, best first."""
        errors = self.transcript.errors_in

        def harm(trial: Trial[Masked | Effect]) -> tuple[int, float]:
            spans = hidden_by(trial.sound) if isinstance(trial.sound, Masked) else ()
            return errors(trial.text), sum(span.end - span.start for span in spans)

        fewer = (each for each in self.trials if errors(each.text) < errors(self.transcript.text))
        return sorted((each for each in fewer if each.is_restored), key=harm)

    def to_json(self, truth: Sequence[Region] = ()) -> bytes:
        return WORD_EXPLANATIONS.encode(self, auc=self.auc(truth), truth=list(truth))

    def trial_without(self, *spans: Span) -> Trial[Masked] | None:
        """The version in which just these stretches were silenced, if it was tried."""
        wanted = Masked.keeping(~self.segments.covered_by(spans), self.segments)
        return next((each for each in self.masks_tried if each.sound == wanted), None)


def stored_word(
    owner: str, clip_digest: str, fingerprint: str, transcript: Transcript, position: int
) -> WordExplanation | None:
    """The owner's explanation of this word by this recognizer, wherever the recognizer's file was then."""
    wanted = (transcript.text, transcript.reference, transcript.normalizer, position)
    for path in sorted((WORD_EXPLANATIONS.folder_of(owner) / clip_digest).glob("*.json")):
        with suppress(EarmarkError):  # one that is damaged is made again
            each = WORD_EXPLANATIONS.load(path)
            then, model = each.transcript, each.model
            # An earlier release mixed a Python file's path into its fingerprint.
            is_same = model.fingerprint in (fingerprint, digest_of([model.source, fingerprint]))
            if is_same and (then.text, then.reference, then.normalizer, each.position) == wanted:
                return each
    return None


def _from_version_1(body: Body, _: int) -> Body:
    """Version 1 had a class's settings, and masks that could also hold a band or a change."""
    for trial in body["bands_tried"]:
        low, high = (sound := trial["sound"])["stop_band"]
        boxes = [span | {"low_hz": low, "high_hz": high} for span in sound["spans"]]
        trial["sound"] = {"segments": sound["segments"], "lift": {"solo": False, "boxes": boxes}}
    for trial in body["changes_tried"]:
        trial["sound"] = dict(zip(("name", "level"), trial["sound"]["change"], strict=True))
    return body | {"seed": body["settings"]["seed"]}


WORD_EXPLANATIONS = ResultKind(
    "word-explanation", 2, WordExplanation, "Word", "words", "**/*.json", upgrade=_from_version_1
)
