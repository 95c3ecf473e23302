"""Alarms by cause: the strongest are explained, and grouped by the sound that the model relied on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..audio.regions import Region
from ..audio.spectrogram import Grid
from ..edits.masks import Masked
from ..edits.segments import Span
from ..errors import EarmarkError
from ..explain.explainer import explain_clip
from ..explain.settings import Settings
from ..models.classifier import Classifier
from ..models.target import TargetChoice, is_background, threshold_for, values
from ..progress import Counting, Progress
from ..requests import Context
from ..units import Failed, Unit, run_units
from .counting import Counted, Detection
from .result import Cause, Group, Scan

MOST_GROUPS = 8
_EXPLAINED_AN_HOUR, _FEWEST_EXPLAINED, _MOST_EXPLAINED = 20, 48, 200
_BANDS, _RANGE_DB = 20, 40
_OTHERS_KEPT, _ALSO_HEARD = 20, 0.1
_NEIGHBOURS, _PEAK_RATIO = 7, 6  # a peak has so many times the median power of the bands on either side
_TONAL_SHARE = 0.5  # of a sound's power, in such peaks
_SPECTRUM_WEIGHT, _APART = 2.0, 1.0


@dataclass(frozen=True)
class Sound:
    """What set off one alarm: its place in its clip, its `spectrum` from 0 to 1, and the score without it.

    `others` has the highest of the model's probabilities for the clip, by class.
    """

    box: Region
    seconds: float
    spectrum: list[float]
    peakiness: float
    others: dict[int, float]
    without: float


def grouped(scan: Scan, asker: Asker, most: int | None, context: Context) -> Scan:
    """The scan with groups of its strongest detections that are not known to be right."""
    model = asker.model
    assert isinstance(model, Classifier)
    most = most or int(np.clip(_EXPLAINED_AN_HOUR * scan.hours, _FEWEST_EXPLAINED, _MOST_EXPLAINED))
    alarms = [each for each in Counted.of(scan.with_marks(context.owner)).detections if not each.is_right]
    alarms = sorted(alarms, key=lambda each: -each.score)[:most]

    def unit(alarm: Detection) -> Unit[Sound]:
        try:
            clip = scan.recordings[alarm.recording].clip(alarm.best).at_rate(model.sample_rate)
        except EarmarkError as error:
            return Unit(partial(_raise, error))
        index = scan.classes[alarm.label]
        work = partial(_sound_in, model, clip, index, scan.threshold)
        return asker.unit(Sound, work, ["cause", clip.digest, index, scan.threshold], clip)

    counting = Counting(context.progress, "Explaining the alarms", len(alarms))
    units = map(unit, alarms)
    running = run_units(units, context.pool, counting.hold)
    results = list(counting.through(running))
    found = [(a, done) for a, done in zip(alarms, results, strict=True) if isinstance(done, Sound)]
    failures = [each.error for each in results if isinstance(each, Failed)]
    notes = [f"{len(failures):,} of the alarms could not be explained. {error}" for error in failures[:1]]
    return replace(scan, groups=_groups(scan, found) if found else (), notes=(*scan.notes, *notes))


def _raise(error: EarmarkError, progress: Progress) -> Sound:
    raise error


def _sound_in(model: Classifier, clip: Clip, index: int, threshold: float, progress: Progress) -> Sound:
    """The sound that the model relies on in a clip. If no moment stands out, that is all of it."""
    target = TargetChoice(index, threshold=threshold_for(model.spec, threshold))
    result = explain_clip(clip, model, Settings(), target=target, progress=progress, frequency=False)
    events: Sequence[Span] = result.supporting
    without = result.masking.without if result.masking else None
    if without is None or not events:
        events = (whole := Region(0, clip.seconds),)
        silenced = Asker(model).outputs(clip, [Masked(result.segments, (whole,))], result.explained)
        without = result.explained.value(silenced[0])
    grid = Grid(clip.rate)
    frames = range(len(clip.samples) // grid.hop + 1)
    cells, times = grid.power(clip.samples, frames), grid.seconds(frames)
    reach = grid.hop / clip.rate / 2
    is_inside = np.any(
        [(each.start - reach <= times) & (times <= each.end + reach) for each in events], axis=0
    )
    power = cells[is_inside].mean(axis=0) + 1e-20
    low, high = grid.band_hz[np.searchsorted(power.cumsum() / power.sum(), [0.1, 0.9])].tolist()
    levels = 10 * np.log10([each.mean() for each in np.array_split(power, _BANDS)])
    heard = values(model.spec, result.logits)
    return Sound(
        Region(events[0].start, events[-1].end, "", low, high),
        sum(each.end - each.start for each in events),
        np.maximum(0, 1 + (levels - levels.max()) / _RANGE_DB).tolist(),
        _share_in_peaks(cells[is_inside]),
        {at: float(heard[at]) for at in np.argsort(-heard)[:_OTHERS_KEPT].tolist() if at != index},
        without,
    )


def _share_in_peaks(cells: np.ndarray) -> float:
    """How much of the power (frames, bands) stands out from the bands around it, as a tone's does."""
    padded = np.pad(cells, ((0, 0), (_NEIGHBOURS, _NEIGHBOURS)), "maximum", stat_length=_NEIGHBOURS)
    around = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=1), axis=2)
    return float(cells[cells > _PEAK_RATIO * around].sum() / (cells.sum() or 1))


def _groups(scan: Scan, found: Sequence[tuple[Detection, Sound]]) -> tuple[Group, ...]:
    sounds = [sound for _, sound in found]
    indices = sorted({index for each in sounds for index in each.others})
    others = np.array([[each.others.get(index, 0) for index in indices] for each in sounds])
    numbers, groups = clusters(sounds, others), []
    for number in np.unique(numbers):
        is_member = numbers == number
        members = [each for each, is_in in zip(found, is_member, strict=True) if is_in]
        typical = np.median(
            [(s.seconds, s.box.low_hz, s.box.high_hz, s.peakiness) for _, s in members], axis=0
        )
        seconds, low, high, peakiness = typical.tolist()
        # What sets it apart, since a parent class such as "Animal" is heard in every false "Dog".
        usual = np.median(others[is_member], axis=0)
        excess = usual - (others[~is_member].mean(axis=0) if not is_member.all() else 0)
        names = [
            scan.model.labels[indices[at]]
            for at in np.argsort(-excess)
            if scan.model.labels and usual[at] >= _ALSO_HEARD and excess[at] > 0
        ]
        also = next((name for name in names if not is_background(name)), None)
        causes = tuple(_cause(*each) for each in members)
        groups.append(Group(causes, seconds, low, high, peakiness >= _TONAL_SHARE, also))
    return tuple(sorted(groups, key=lambda each: -len(each.causes)))


def clusters(sounds: Sequence[Sound], others: np.ndarray) -> np.ndarray:
    """A number for each sound, by Ward's clustering of its spectrum and of what else the model hears."""
    from scipy.cluster.hierarchy import fcluster, ward

    if len(sounds) < 2:
        return np.ones(len(sounds), int)
    spectra = _SPECTRUM_WEIGHT * np.array([each.spectrum for each in sounds]) / np.sqrt(_BANDS)
    heard = np.sqrt(others / np.maximum(1, others.sum(axis=1, keepdims=True)))
    tree = ward(np.c_[spectra, [each.peakiness for each in sounds], heard])
    return fcluster(tree, min(MOST_GROUPS, 1 + int((tree[:, 2] > _APART).sum())), "maxclust")


def _cause(alarm: Detection, sound: Sound) -> Cause:
    box, offset = sound.box, alarm.best.start
    where = replace(box, start=offset + box.start, end=offset + box.end)
    return Cause(alarm.recording, alarm.label, alarm.peak, where, sound.without)
