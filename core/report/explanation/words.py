"""An explanation in plain words. Everything here is plain text: whoever shows it escapes it.

What is said of a stretch comes from the result's events, and so from the model's own answers.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...audio.regions import Region
from ...edits.segments import Span
from ...explain.events import THROUGHOUT, Event, candidates
from ...explain.explanation import Detection, Explained, Explanation, holds_without
from ...explain.settings import FILLS, Settings
from ...explain.versions import fill_of
from ...models.sources import short_name
from ...models.spec import ModelSpec
from ...models.target import USUAL_THRESHOLD, Target
from ...tables.sheet import count_of, first_few
from .view import View

_AGREEMENT = ((0.9, "agrees closely with"), (0.75, "mostly agrees with"), (0.6, "agrees only weakly with"))
_ROLES = {
    "necessary and enough": ("is necessary, and enough by itself", "are each necessary, and enough alone"),
    "necessary": ("is necessary", "are each necessary"),
    "enough": ("is enough by itself", "are each enough alone"),
    "against": ("counts against it", "count against it"),
}
_SETTINGS = {"segment_seconds": "segment length", "noise_std": "noise level"}
_EVENTS_LISTED, _BRIEF_SECONDS = 6, 0.1
_NARROW_HZ, _NARROW_SHARE = 100, 0.1  # a pure tone is about this wide on the grid


def headline(result: Explanation) -> str:
    target, parts = result.explained, result.supporting
    says, is_denied = (
        target.statement(result.logits),
        target.kind != "number" and not target.says(result.logits),
    )
    if result.window and result.model.pooling != "mean":
        says += f" in the {result.window.end - result.window.start:.3g} s where it scores highest"
    elif result.model.pooling == "mean" and result.detections and is_denied:
        says += " on average over the clip, though it does in places"
    if result.masking is None:
        edges = result.segments.edges.tolist()
        runs = (run for run in candidates(result.importance) if result.importance[run.start] > 0)
        if peaks := [Region(edges[run.start], edges[run.stop]) for run in runs]:
            return f"{says}. The curve peaks at {spans(peaks, result)}. Explain it again to test that."
    if target.kind == "number" and result.opposing:
        lowered = f"It is lowered by {spans(sorted(result.opposing, key=lambda each: each.start), result)}"
        return f"{says}. {lowered}" + (f", and raised by {_those(parts, result)}." if parts else ".")
    if not parts:
        favour = " in its favour" if result.events else ""
        return f"{says}, {'and' if is_denied else 'but'} no moment stands out{favour}."
    if is_denied:
        return f"{says}. It gets most help from {_those(parts, result)}."
    if holds_without(result) and all(each.role == "enough" for each in parts) and not result.frequency:
        return f"{says}. More than one moment would do, such as {_those(parts, result)}."
    if holds_without(result):
        return f"{says}. It hears that in {_those(parts, result)}, but no mask that was tried takes it away."
    if _is_throughout(parts, result):
        return f"{says}, but no moment stands out: that depends on {_those(parts, result)}."
    return f"{says}. That depends most on {_those(parts, result)}."


def _is_throughout(parts: Sequence[Event], result: Explanation) -> bool:
    covered = sum(each.end - each.start for each in parts) / result.segments.edges[-1]
    return covered >= THROUGHOUT and all(each.low_hz is None for each in parts)


def _those(parts: Sequence[Event], result: Explanation) -> str:
    """The events by their times, or by their number if a sentence could not hold them."""
    if _is_throughout(parts, result):
        return "the clip throughout"
    if len(parts) <= _EVENTS_LISTED:
        return spans(parts, result)
    strongest = [each for each in result.events if each in parts][: _EVENTS_LISTED // 2]
    return f"{len(parts):,} {_noun(result)}s, of which the strongest are {spans(strongest, result)}"


def reading(model: ModelSpec, *, is_long: bool) -> str:
    """How the model is read for this clip."""
    return model.reading + " This long recording gets the score of its best window." * (
        is_long and not model.pooling
    )


def evidence(view: View) -> list[str]:
    """Sentences that back the headline up."""
    if not isinstance(result := view.result, Explanation):
        return []
    sentences = _roles(result, _ROLES.keys() - {"against"})
    if (removed := view.version("removed")) and removed.value is not None:
        what = f"those {_noun(result)}s" if result.supporting[1:] else f"that {_noun(result)}"
        if view.share is not None:
            what = f"the most important {result.most_important(view.share).mean():.0%} of the clip"
        masked = f"Without {what}" if removed.masked.lift else fill_of(result).in_place_of(what)
        sentences.append(f"{masked}, the model gives {result.explained.format(removed.value)}.")
    if result.context and result.masking and view.share is None:
        alone, heard = (
            result.explained.format(e or 0) for e in (result.masking.alone, result.masking.with_context)
        )
        sentences.append(f"For the events alone it gives {alone}, and with their context {heard}.")
    if (raised := view.version("raised")) is None:
        sentences += _roles(result, {"against"})
    elif raised.value is not None:
        masked = fill_of(result).in_place_of("what lowers it")
        sentences.append(f"{masked}, the model gives {result.explained.format(raised.value)}.")
    return [*sentences, *agreement(result, view.truth)]


def agreement(result: Explanation, truth: Sequence[Region]) -> list[str]:
    """A sentence on how the result compares with the ground truth, if there is any."""
    sentences = []
    false = [
        each
        for each in result.detections
        if not any(e.start < each.end and each.start < e.end for e in truth)
    ]
    if (auc := result.auc(truth)) is not None and false:
        # Over a long recording, an AUC stays high whatever the false alarms.
        count = (
            f"{len(false):,} of the {len(result.detections):,} detections"
            if result.detections[1:]
            else "The one detection"
        )
        sentences.append(
            f"{count} {'lie' if false[1:] else 'lies'} outside the ground truth. The AUC is {auc:.2f}."
        )
    elif auc is not None:
        agrees = next((words for least, words in _AGREEMENT if auc >= least), "does not agree with")
        sentences.append(
            f"The curve {agrees} the ground truth: AUC {auc:.2f}, where 1 is perfect and 0.5 is chance."
        )
    return sentences


def method_note(result: Explanation) -> str:
    settings = result.settings
    segments = f"with segments of {settings.segment_seconds * 1000:g} ms"
    if result.passes is not None:
        work = f", which took the model as much work as {result.passes:.0f} passes over the clip"
        is_other = round(result.passes) != result.queries
        sentences = [f"{settings.explainer.title} asked {result.queries:,} queries{work * is_other}."]
    elif settings.explainer.adaptive:
        heard = "windows, whole or masked," if result.window else "copies of the clip,"
        sentences = [f"{settings.explainer.title} asked about {result.queries:,} {heard} {segments}."]
    else:
        sentences = [
            f"{settings.explainer.title} fitted to {settings.queries:,} copies of the clip, "
            f"{segments} masked by {FILLS[settings.fill]}."
        ]
    if result.fidelity is not None:
        sentences.append(f"It predicts unseen masks with R² {max(result.fidelity, -1):.2f}.")
    if result.frequency:
        why = "" if settings.frequency else "No moment alone explained the answer, so frequency was tried. "
        sentences.append(f"{why}Finding the sounds took {result.frequency.queries:,} more queries.")
    return " ".join([*sentences, *time_note(result)])


def time_note(result: Explained) -> list[str]:
    """A sentence if the result's times do not count from the start of its recording."""
    start = result.stretch.start if result.stretch else 0
    return [f"Times count from {start:.2f} s into the recording."] * bool(start)


def detection_count(detections: Sequence[Detection], target: Target) -> str:
    gives = f"The model gives {target.quoted}"
    if target.threshold != USUAL_THRESHOLD:
        gives = f"At a threshold of {100 * target.threshold:g}%, the model gives {target.quoted}"
    if not detections:
        return f"{gives} in no window."
    lone = sum(each.windows == 1 for each in detections)
    if len(detections) == 1:
        return f"{gives} in one stretch{', of a single window' * lone}."
    of_one = f", {lone:,} of them in a single window" if lone else ""
    return f"{gives} in {len(detections):,} stretches{of_one}."


def detection_title(detection: Detection, target: Target) -> str:
    windows = count_of(detection.windows, "window")
    return f"{detection.start:.2f}–{detection.end:.2f} s · up to {target.format(detection.value)} · {windows}"


def detection_lines(result: Explanation) -> list[str]:
    """A line with the first detections, for a terminal. A clip that is one detection needs none."""
    detections, target = result.detections, result.explained
    if len(detections) < (2 if target.says(result.logits) and not result.window else 1):
        return []
    times = first_few([f"{each.start:.2f}–{each.end:.2f} s" for each in detections])
    return [f"{detection_count(detections, target).removesuffix('.')}: {times}."]


def curve_names(results: Sequence[Explained]) -> list[str]:
    """The target and how each curve was made. The model is named only if they differ in it."""
    is_one_model = len({each.model.source for each in results}) == 1
    return [
        f"{each.explained.name} · "
        + each.recipe.removeprefix(f"{short_name(each.model.source)} · " * is_one_model)
        for each in results
    ]


def spans(regions: Sequence[Span], result: Explained) -> str:
    """Stretches as text, with the decimals that the segments' edges need. Those of `auto` are rounded."""
    digits = next((n for n in (1, 2) if round(result.segment_seconds, n) == result.segment_seconds), 3)
    if result.masking_segments != result.segments:
        digits = 3 if any(each.end - each.start < _BRIEF_SECONDS / 2 for each in regions) else 2
    *first, last = (_place(region, digits, result) for region in regions)
    return f"{', '.join(first)} and {last}" if first else last


def _place(region: Span, digits: int, result: Explained) -> str:
    if not isinstance(region, Event) or region.low_hz is None or region.high_hz is None:
        return f"{region.start:.{digits}f}–{region.end:.{digits}f} s"
    band, length = band_words(region.low_hz, region.high_hz), region.end - region.start
    if length >= THROUGHOUT * result.segments.edges[-1]:
        return f"a steady sound {band}" if band.startswith("near") else f"a sound {band} throughout"
    digits = 2 if length >= _BRIEF_SECONDS else 3
    return f"{region.start:.{digits}f}–{region.end:.{digits}f} s {band}"


def band_words(low: float, high: float) -> str:
    """A band in words, such as "near 120 Hz" or "at 0.6–2.4 kHz"."""
    unit, scale = ("kHz", 1000) if high >= 1000 else ("Hz", 1)
    first, middle, last = (f"{float(f'{hz / scale:.2g}'):g}" for hz in (low, (low + high) / 2, high))
    is_narrow = high - low <= max(_NARROW_HZ, _NARROW_SHARE * high)
    return f"near {middle} {unit}" if is_narrow else f"at {first}–{last} {unit}"


def other_settings(result: Explanation, chosen: Settings) -> str:
    """What the result was made with, where that is not what is `chosen`."""
    if chosen.frequency and replace(chosen, frequency=False) == result.settings:
        return "" if result.frequency else "This is in time only. Press Explain to find the sounds."
    if replace(chosen, frequency=True) == result.settings:
        return ""
    differing = [
        f"{_SETTINGS.get(name, name)} {value}"
        for name, value in vars(result.settings).items()
        if value != getattr(chosen, name)
    ]
    return f"This was made with other settings ({'; '.join(differing)}). Press Explain to use yours."


def _roles(result: Explanation, roles: Collection[str]) -> list[str]:
    sentences = []
    for role, (one, several) in _ROLES.items():
        events = sorted((each for each in result.events if each.role == role), key=lambda each: each.start)
        if events and role in roles:
            those, verb = (
                (f"Those {_noun(result)}s", several) if events[1:] else (f"That {_noun(result)}", one)
            )
            if events != result.supporting:
                is_many = len(events) > _EVENTS_LISTED
                those = count_of(len(events), _noun(result)) if is_many else _those(events, result)
            sentences.append(f"{those} {verb}.")
    return sentences


def _noun(result: Explanation) -> str:
    return "sound" if result.frequency else "part"
