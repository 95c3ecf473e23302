"""The speech of a design. Test clips share no actor, or if synthetic no sentence, with the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ...audio.clip import Clip
from ...audio.codec import load_audio
from ...audio.loudness import audible_span, sounding_level
from ...corpora.layouts import iemocap_files, ravdess_files
from ...corpora.local import RATE, Corpora, LabelledFile, audio_files
from ...errors import EarmarkError
from ...storage.workspace import ASSETS
from ...synthesis.moods import in_mood
from .design import LABELS, RAVDESS, SYNTHETIC, Design

SENTENCES = ASSETS / "clever-hans" / "sentences"  # named SENTENCE_VOICE
SPEECH_LEVEL = 0.05
_MARGIN_SECONDS = 0.2


@dataclass(frozen=True)
class Utterance:
    """A clip of speech that loads when needed. Its `group` decides its split."""

    name: str
    label: str
    speaker: str
    group: str
    load: Callable[[], Clip]


def speech_for(design: Design, corpora: Corpora) -> tuple[dict[str, list[Utterance]], str]:
    """The utterances of train, validation and test, all equally loud, and what they are."""
    if design.speech == SYNTHETIC:
        utterances, tested, validated = _synthetic(), 0.3, 0.2
        about = "Two synthetic voices, with moods imitated by pitch, pace and brightness"
    elif design.speech == RAVDESS:
        utterances, tested, validated = ravdess(corpora), 0.5, 0.1
        about = "RAVDESS (Livingstone and Russo 2018), with half of the actors kept for the test"
    else:
        utterances, tested, validated = _recorded(iemocap_files(Path(design.speech))), 0.2, 0.2
        about = "IEMOCAP (Busso et al. 2008), with its last session kept for the test"
    levelled = [replace(each, load=partial(_levelled, each.load)) for each in utterances]
    return split_by_group(levelled, tested, validated), about


def ravdess(corpora: Corpora) -> list[Utterance]:
    if not (files := ravdess_files(corpora.files(RAVDESS).values())):
        raise EarmarkError(
            "RAVDESS is not on this machine. Run `earmark fetch ravdess`, "
            "or give --data a folder that holds it."
        )
    return _recorded(files)


def split_by_group(
    utterances: Sequence[Utterance], tested: float, validated: float
) -> dict[str, list[Utterance]]:
    """The last groups are tested on, and those before them validate."""
    groups = sorted({each.group for each in utterances})
    test = len(groups) - max(1, round(tested * len(groups)))
    validation = test - (max(1, round(validated * len(groups))) if validated else 0)
    if validation < 1:
        raise EarmarkError(f"The speech has {len(groups)} actors or sessions, and at least 3 are needed.")
    parts = {"train": groups[:validation], "validation": groups[validation:test], "test": groups[test:]}
    splits = {name: [each for each in utterances if each.group in part] for name, part in parts.items()}
    for name in ("train", "test"):
        if absent := set(LABELS) - {each.label for each in splits[name]}:
            raise EarmarkError(
                f"The {name} speech has no {min(absent)} clips. Check that the corpus is whole."
            )
    return splits


def _synthetic() -> list[Utterance]:
    plain = cache(lambda path: load_audio(path).at_rate(RATE))

    def spoken(path: Path, number: int, mood: str) -> Clip:
        return in_mood(plain(path), mood, np.random.default_rng([number, LABELS.index(mood)]))

    return [
        Utterance(f"{path.stem}_{mood}", mood, voice, sentence, partial(spoken, path, number, mood))
        for number, path in enumerate(audio_files(SENTENCES))
        for sentence, voice in [path.stem.split("_")]
        for mood in LABELS
    ]


def _recorded(files: Sequence[LabelledFile]) -> list[Utterance]:
    return [Utterance(f.path.stem, f.label, f.group, f.group, partial(_trimmed, f.path)) for f in files]


def _trimmed(path: Path) -> Clip:
    """Half of a RAVDESS clip is silence, in which no explainer would look for a cough."""
    clip = load_audio(path).at_rate(RATE)
    speech = audible_span(clip)
    return Clip(clip.between(speech.start - _MARGIN_SECONDS, speech.end + _MARGIN_SECONDS), RATE, path.stem)


def _levelled(load: Callable[[], Clip]) -> Clip:
    clip = load()
    return replace(clip, samples=clip.samples * (SPEECH_LEVEL / sounding_level(clip)))
