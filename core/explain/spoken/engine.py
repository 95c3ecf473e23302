"""Explaining a word. One set of masks serves all the words of a clip, and a few more confirm each one.

The shared masks are combs. Three times, at three offsets, the clip is cut into tiles, which are dealt to ten
masks, or up to twenty in a long clip. A segment matters to a word if all three masks that hide it lower the
word's score. So the curve owes nothing to the recognizer's own alignment.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import binary_dilation, maximum

from ...audio.loudness import levels
from ...audio.regions import Region
from ...edits.masks import SILENCE
from ...edits.segments import Segments
from ...errors import EarmarkError
from ...models.spec import ModelSpec
from ...progress import Counting, Progress, no_progress
from ..events import Event, candidates, find_events, runs_of
from ..settings import Settings
from .listener import Listener
from .result import Origin, Trial, WordExplanation
from .sounds import SMALL_CHANGES, Sound, bands_of
from .transcript import Word

_TILE, _COMBS, _FINE_COMBS = 3, 10, 8
_MOST_EVENTS, _MOST_REPAIRS = 2, 2
_BLAME_ROUNDS = 2
_ALIGNMENT_ERROR = 0.2  # seconds
_FRAME_SECONDS, _BACKGROUND_QUANTILE, _ABOVE_BACKGROUND_DB = 0.05, 0.1, 4


def combs(segments: int, seed: int = 0) -> np.ndarray:
    """(masks, segments), True where hidden. Each segment is hidden by one mask at each offset."""
    rng, masks = np.random.default_rng(seed), []
    # Two segments that share all three masks cannot be told apart, and a long clip has more such pairs.
    count = max(_COMBS, round(np.sqrt(segments * 4 / 3)))
    for offset in range(_TILE):
        tiles = (np.arange(segments) + offset) // _TILE
        dealt = np.concatenate([rng.permutation(count) for _ in range(tiles[-1] // count + 1)])
        masks += [dealt[tiles] == number for number in np.unique(dealt[tiles])]
    return np.array(masks)


def curve_of(hidden: np.ndarray, falls: np.ndarray) -> np.ndarray:
    """The curve, from each mask's fall in score. A fall goes to those of its tiles that other masks blame."""
    runs = [(mask, run) for mask, row in enumerate(hidden) for run in runs_of(row)]
    owners, tiles = np.array([mask for mask, _ in runs]), np.zeros((len(runs), hidden.shape[1]), bool)
    for tile, (_, run) in zip(tiles, runs, strict=True):
        tile[run] = True

    def mean(tile_falls: np.ndarray) -> np.ndarray:
        """Like a geometric mean, but with signs, so that one large fall alone counts for little."""
        return np.sinh(np.arcsinh(tile_falls) @ tiles / tiles.sum(axis=0))

    curve = mean(falls[owners])
    for _ in range(_BLAME_ROUNDS):
        blame = (np.abs(curve) * tiles).max(axis=1) ** 2 + 1e-12
        curve = mean(falls[owners] * blame / maximum(blame, owners, owners))
    return curve


def word_curve(listener: Listener, position: int, seed: int = 0) -> np.ndarray:
    segments = listener.segments
    hidden = combs(len(segments), seed)
    whole, *masked = listener.scores([Sound(segments), *_masks(hidden, segments)], position)
    return curve_of(hidden, whole - np.array(masked))


def shared_sounds(listener: Listener, seed: int = 0) -> dict[Sound, bool]:
    """The sounds that every word of the clip needs scored. True marks those that need a transcript too."""
    segments = listener.segments
    everything = np.ones(len(segments), bool)
    has_errors = any(word.is_error for word in listener.transcript.words)
    scored = _masks(combs(len(segments), seed), segments)
    scored += _masks(_fine_combs(len(segments)), segments) if has_errors else []
    written = [
        Sound(segments),
        Sound.without(everything, segments),
        *_whole_bands(segments),
        *_changes(segments),
    ]
    return dict.fromkeys(scored, False) | dict.fromkeys(written, True)


def explain_word(
    listener: Listener, position: int, *, seed: int = 0, progress: Progress = no_progress
) -> WordExplanation:
    if len(listener.segments) < 2:
        raise EarmarkError(f"The clip lasts {listener.clip.seconds:.3f} s, which is too short to mask.")
    shared = shared_sounds(listener, seed)
    try:
        for sound, write in Counting(progress, "Masking the clip", len(shared)).through(shared.items()):
            listener.hear(sound, write=write)
        return _explained(listener, position, seed, shared, progress)
    finally:
        listener.save()


def _explained(
    listener: Listener, position: int, seed: int, shared: Iterable[Sound], progress: Progress
) -> WordExplanation:
    segments, word, tried = listener.segments, listener.transcript.words[position], dict[Sound, Trial]()

    def trial(sound: Sound) -> Trial:
        progress("Checking the word", 0, 1)
        return tried.setdefault(sound, listener.trial(sound, position))

    def ask(masks: Sequence[np.ndarray]) -> np.ndarray:
        heard = (trial(Sound.without(~kept, segments)) for kept in masks)
        return np.stack([listener.outputs(each.sound, position) for each in heard])

    signed = word_curve(listener, position, seed)
    found = find_events(candidates(signed, _MOST_EVENTS), segments, listener.target(position), ask, SILENCE)
    blank = trial(Sound.without(np.ones(len(segments), bool), segments))
    place, origin, is_empty = _place(word, found.events, segments), None, False
    if place:
        inside = segments.covered_by([place])
        is_empty = _is_background(listener, place)
        origin = _origin(word, trial(Sound.without(inside, segments)), is_empty=is_empty)
        if word.time is None and not _goes_by_itself(listener, position, [*shared, *tried]):
            origin = None
        if everywhere := _strongest_band(listener, position, found.logits[0]):
            at_word = trial(Sound.without(inside, segments, everywhere.sound.stop_band))
            if everywhere.is_restored and not at_word.is_restored:
                trial(everywhere.sound)
        for sound in repairs(listener, position, place, seed) if word.is_error else ():
            trial(sound)
    elif word.heard and blank.is_written and not word.said:
        origin = "invented"
    elif word.heard and _goes_by_itself(listener, position, shared):
        origin = "heard"
    changes = tuple(listener.trial(sound, position) for sound in _changes(segments))
    recognizer = listener.recognizer
    return WordExplanation(
        clip_name=listener.clip.name,
        clip_digest=listener.clip.digest,
        model=ModelSpec(recognizer.source, sample_rate=segments.rate, fingerprint=recognizer.fingerprint),
        settings=Settings(fill="zeros", seed=seed),
        segments=segments,
        target_index=0,
        logits=found.logits,
        importance=signed.clip(0),
        signed=signed,
        fidelity=None,
        queries=len({*shared, *tried}),
        half_precision=recognizer.is_half,
        warnings=listener.clip.notes,
        events=found.events,
        masking=found.masking,
        transcript=listener.transcript,
        position=position,
        origin=origin,
        place=place,
        is_over_background=is_empty,
        masks_tried=tuple(each for sound, each in tried.items() if sound.spans and not sound.stop_band),
        bands_tried=tuple(each for sound, each in tried.items() if sound.stop_band),
        changes_tried=changes,
        new_queries=listener.passes,
    )


def _masks(hidden: Iterable[np.ndarray], segments: Segments) -> list[Sound]:
    return [Sound.without(row, segments) for row in hidden]


def _fine_combs(segments: int) -> np.ndarray:
    """Masks of single segments, for errors. A whole tile hides too much of a word to ever put it right."""
    return np.arange(segments) % _FINE_COMBS == np.arange(min(_FINE_COMBS, segments))[:, None]


def _whole_bands(segments: Segments) -> list[Sound]:
    return [Sound.without(np.ones(len(segments), bool), segments, band) for band in bands_of(segments.rate)]


def _changes(segments: Segments) -> list[Sound]:
    return [Sound(segments, change=change) for change in SMALL_CHANGES]


def _place(word: Word, events: Sequence[Event], segments: Segments) -> Region | None:
    """Where the word lies, widened a little into the events that touch it.

    An alignment can miss a word's edges, and then a word that was heard would pass for a guess. But an event
    can also be the context that a word is guessed from, and silencing that would make a guess pass for heard.
    """
    helping = [Region(each.start, each.end) for each in events if each.role != "against"]
    if (time := word.time or next(iter(helping), None)) is None:
        return None
    touching = [
        Region(max(each.start, time.start - _ALIGNMENT_ERROR), min(each.end, time.end + _ALIGNMENT_ERROR))
        for each in helping
        if each.start <= time.end and each.end >= time.start
    ]
    middle = min((time.start + time.end) / 2, segments.edges[-1] - segments.seconds / 2)
    covered = segments.regions(segments.covered_by([time, Region(middle, middle + 1e-3), *touching]))
    return Region(covered[0].start, covered[-1].end)


def _is_background(listener: Listener, place: Region) -> bool:
    clip = listener.clip
    length = round(_FRAME_SECONDS * clip.rate)
    background = np.quantile(levels(clip.samples, length), _BACKGROUND_QUANTILE)
    loudest = levels(clip.between(place.start, place.end), length).max()
    return bool(loudest <= background * 10 ** (_ABOVE_BACKGROUND_DB / 20))


def _origin(word: Word, silenced: Trial, *, is_empty: bool) -> Origin | None:
    if not word.heard:
        return None
    is_right = bool(word.said) and not word.is_error
    if not is_right and (is_empty or (word.said == "" and silenced.is_written)):
        return "invented"
    return "guessed" if silenced.is_written else "heard"


def _strongest_band(listener: Listener, position: int, whole: float) -> Trial | None:
    """The clip without the band whose loss puts an error right, or else lowers the word's score most."""
    bands = _whole_bands(listener.segments)
    trials, scores = [listener.trial(each, position) for each in bands], listener.scores(bands, position)
    best = min(range(len(bands)), key=lambda at: (not trials[at].is_restored, scores[at]))
    return trials[best] if trials[best].is_restored or scores[best] < whole else None


def _goes_by_itself(listener: Listener, position: int, sounds: Iterable[Sound]) -> bool:
    """Whether some mask removes the word but not its neighbours. If none does, its place may be theirs."""
    transcript = listener.transcript
    word, around = transcript.words[position], transcript.words[max(position - 1, 0) : position + 2]
    texts = (listener.hear(each).text or "" for each in sounds if each.spans and not each.stop_band)
    return any(all(transcript.is_written(each, text) != (each is word) for each in around) for text in texts)


def repairs(listener: Listener, position: int, place: Region, seed: int = 0) -> list[Sound]:
    """Short masks that may fix an error: the part near it of each shared mask that came closest to that."""
    segments, transcript = listener.segments, listener.transcript
    near, tiles = binary_dilation(segments.covered_by([place])), combs(len(segments), seed)
    masks = [row for row in (*_fine_combs(len(segments)), *tiles) if (row & near).any()]
    sounds = _masks(masks, segments)
    scores, texts = listener.scores(sounds, position), [listener.hear(sound).text for sound in sounds]
    failed = [text is None or not transcript.is_restored(transcript.words[position], text) for text in texts]
    # Hiding much of the word makes both spellings unlikely, which also lowers the score.
    sizes = [(row & near).sum() > 2 for row in masks]
    best = np.lexsort(np.array([scores, sizes, failed]))
    return list(dict.fromkeys(_masks((masks[at] & near for at in best), segments)))[:_MOST_REPAIRS]
