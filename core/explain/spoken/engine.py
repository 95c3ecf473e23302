"""Explaining a word. One set of masks serves all the words of a clip, and a few more confirm each one.

The shared masks are combs. Three times, at three offsets, the clip is cut into tiles, which are dealt to ten
masks, or up to twenty in a long clip. A segment matters to a word if all three masks that hide it lower the
word's score. So the curve owes nothing to the recognizer's own alignment.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import binary_dilation, maximum

from ...ask.asker import Asker
from ...ask.transcript import Word
from ...audio.clip import Clip
from ...audio.loudness import levels
from ...audio.regions import Region
from ...edits.effects import Effect
from ...edits.lifting import Lift
from ...edits.masks import SILENCE, Masked
from ...edits.segments import Segments
from ...models.spec import ModelSpec
from ...models.target import Target
from ...progress import Counting, Progress, no_progress
from ...units import Failed
from ..events import Ask, Event, Findings, curve_events, runs_of
from .result import Origin, Trial, WordExplanation, hidden_by
from .task import WordTask

_SMALL_CHANGES = (
    *(Effect("gain", 6), Effect("gain", -12), Effect("denoise", 12)),
    *(Effect("speed", -10), Effect("speed", 10), Effect("pitch", -1), Effect("pitch", 1), Effect("pad", 0.5)),
)
_BAND_STARTS_HZ = (0, 500, 1000, 2000, 4000)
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


def search(ask: Ask, skim: Ask, segments: Segments, target: Target, seed: int) -> tuple[np.ndarray, Findings]:
    """A target's signed curve and its events. `skim` is a cheaper `ask`, of which only the scores count."""
    hidden = combs(len(segments), seed)
    whole, masked = target.score(ask([np.ones(len(segments), bool)])), target.score(skim(list(~hidden)))
    signed = curve_of(hidden, whole - masked)
    return signed, curve_events(signed, segments, target, ask, SILENCE, _MOST_EVENTS)


def shared_edits(task: WordTask, seed: int = 0) -> list[tuple[Asker, Sequence[Masked | Effect]]]:
    """The versions that every word of the clip needs, by the asker that is to hear them."""
    segments, has_errors = task.segments, any(word.is_error for word in task.transcript.words)
    hidden = [*combs(len(segments), seed), *(_fine_combs(len(segments)) if has_errors else ())]
    blank = task.without(np.ones(len(segments), bool))
    return [
        (task.skimmer, list(dict.fromkeys(map(task.without, hidden)))),
        (task.asker, [Masked(segments), blank, *_whole_bands(segments), *_SMALL_CHANGES]),
    ]


def explain_word(
    task: WordTask, position: int, *, seed: int = 0, progress: Progress = no_progress
) -> WordExplanation:
    clip, segments, word = task.clip, task.segments, task.transcript.words[position]
    groups, tried = shared_edits(task, seed), dict[Masked, Trial[Masked]]()
    shared = [edit for _, edits in groups for edit in edits if isinstance(edit, Masked)]
    answers = (answer for asker, edits in groups for answer in asker.answers(clip, edits))
    for answer in Counting(progress, "Masking the clip", len(shared) + len(_SMALL_CHANGES)).through(answers):
        if isinstance(answer, Failed):
            raise answer.error

    def trial(mask: Masked) -> Trial[Masked]:
        progress("Checking the word", 0, 1)
        return tried.setdefault(mask, task.trial(mask, position))

    def ask(masks: Sequence[np.ndarray]) -> np.ndarray:
        return task.outputs(task.asker, [trial(task.without(~kept)).sound for kept in masks], position)

    def skim(masks: Sequence[np.ndarray]) -> np.ndarray:
        return task.outputs(task.skimmer, [task.without(~kept) for kept in masks], position)

    signed, found = search(ask, skim, segments, task.transcript.target(position), seed)
    blank = trial(task.without(np.ones(len(segments), bool)))
    place, origin = _place(word, found.events, segments), None
    is_empty = place is not None and _is_background(clip, place)
    if place:
        origin = _origin(word, trial(task.without(segments.covered_by([place]))), is_empty=is_empty)
        if word.time is None and not _goes_by_itself(task, position, [*shared, *tried]):
            origin = None
        if everywhere := _strongest_band(task, position, found.logits[0]):
            (box,) = hidden_by(everywhere.sound)
            at_word = trial(_without_band(segments, place, box.low_hz, box.high_hz))
            if everywhere.is_restored and not at_word.is_restored:
                trial(everywhere.sound)
        for mask in repairs(task, position, place, seed) if word.is_error else ():
            trial(mask)
    elif word.heard and blank.is_written and not word.said:
        origin = "invented"
    elif word.heard and _goes_by_itself(task, position, shared):
        origin = "heard"
    recognizer = task.recognizer
    return WordExplanation(
        clip_name=clip.name,
        clip_digest=clip.digest,
        model=ModelSpec(recognizer.source, sample_rate=clip.rate, fingerprint=recognizer.fingerprint),
        segments=segments,
        logits=found.logits,
        importance=signed.clip(0),
        signed=signed,
        queries=len({*shared, *tried, *_SMALL_CHANGES}),
        half_precision=recognizer.is_half,
        warnings=clip.notes,
        events=found.events,
        masking=found.masking,
        transcript=task.transcript,
        position=position,
        seed=seed,
        origin=origin,
        place=place,
        is_over_background=is_empty,
        masks_tried=tuple(each for mask, each in tried.items() if mask.spans),
        bands_tried=tuple(each for mask, each in tried.items() if mask.lift),
        changes_tried=tuple(task.trial(each, position) for each in _SMALL_CHANGES),
        new_queries=task.queries,
    )


def _fine_combs(segments: int) -> np.ndarray:
    """Masks of single segments, for errors. A whole tile hides too much of a word to ever put it right."""
    return np.arange(segments) % _FINE_COMBS == np.arange(min(_FINE_COMBS, segments))[:, None]


def _without_band(segments: Segments, span: Region, low_hz: float | None, high_hz: float | None) -> Masked:
    return Masked(segments, lift=Lift(solo=False, boxes=(Region(span.start, span.end, "", low_hz, high_hz),)))


def _whole_bands(segments: Segments) -> list[Masked]:
    edges = [*(edge for edge in _BAND_STARTS_HZ if edge < segments.rate / 2), segments.rate // 2]
    return [_without_band(segments, Region(0, float(segments.edges[-1])), *band) for band in pairwise(edges)]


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


def _is_background(clip: Clip, place: Region) -> bool:
    length = round(_FRAME_SECONDS * clip.rate)
    background = np.quantile(levels(clip.samples, length), _BACKGROUND_QUANTILE)
    loudest = levels(clip.between(place.start, place.end), length).max()
    return bool(loudest <= background * 10 ** (_ABOVE_BACKGROUND_DB / 20))


def _origin(word: Word, silenced: Trial[Masked], *, is_empty: bool) -> Origin | None:
    """A word that goes with a stretch of mere background may be buried in that noise, or made from it."""
    if not word.heard:
        return None
    if word.said == "" and (is_empty or silenced.is_written):
        return "invented"
    if word.said is None and is_empty:
        return "invented" if silenced.is_written else None
    return "guessed" if silenced.is_written else "heard"


def _strongest_band(task: WordTask, position: int, whole: float) -> Trial[Masked] | None:
    """The clip without the band whose loss puts an error right, or else lowers the word's score most."""
    bands = _whole_bands(task.segments)
    trials, scores = [task.trial(e, position) for e in bands], task.outputs(task.asker, bands, position)[:, 0]
    best = min(range(len(bands)), key=lambda at: (not trials[at].is_restored, scores[at]))
    return trials[best] if trials[best].is_restored or scores[best] < whole else None


def _goes_by_itself(task: WordTask, position: int, masks: Iterable[Masked]) -> bool:
    """Whether some mask removes the word but not its neighbours. If none does, its place may be theirs."""
    transcript = task.transcript
    word, around = transcript.words[position], transcript.words[max(position - 1, 0) : position + 2]
    texts = (task.asker.answer(task.clip, each).text or "" for each in masks if each.spans)
    return any(all(transcript.is_written(each, text) != (each is word) for each in around) for text in texts)


def repairs(task: WordTask, position: int, place: Region, seed: int = 0) -> list[Masked]:
    """Short masks that may fix an error: the part near it of each shared mask that came closest to that."""
    segments, transcript = task.segments, task.transcript
    near, tiles = binary_dilation(segments.covered_by([place])), combs(len(segments), seed)
    rows = [row for row in (*_fine_combs(len(segments)), *tiles) if (row & near).any()]
    masks = [task.without(row) for row in rows]
    texts = [task.skimmer.answer(task.clip, each).text for each in masks]
    failed = [text is None or not transcript.is_restored(transcript.words[position], text) for text in texts]
    # Hiding much of the word makes both spellings unlikely, which also lowers the score.
    sizes = [(row & near).sum() > 2 for row in rows]
    best = np.lexsort(np.array([task.outputs(task.skimmer, masks, position)[:, 0], sizes, failed]))
    return list(dict.fromkeys(task.without(rows[at] & near) for at in best))[:_MOST_REPAIRS]
