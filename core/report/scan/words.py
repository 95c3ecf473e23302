"""A scan in plain words and plain data. Whoever shows the text escapes it."""

from typing import Any

from ...scan.counting import CROWDED, FEWEST_EXPECTED, Counted, Figures, Track
from ...scan.result import Group
from ...tables.sheet import count_of, first_few
from ..wording import rough_duration, skip_notes

DETECTION_COLUMNS = ("file", "start", "end", "label", "score", "is_right", "group")
_CLASSES_LISTED, _GROUPS_LISTED = 3, 3
_BRIEF_SECONDS = 0.35


def clock(seconds: float) -> str:
    """A time in a recording, as in 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}".removeprefix("0:")


def headline(figures: Figures, hours: float) -> str:
    """What one class's figures come to. `hours` is the length of the whole scan."""
    label, false = f"“{figures.label}”", figures.false_alarms
    if not figures.hours:
        return f"{label} fires {count_of(figures.detections, 'time')} in {rough_duration(3600 * hours)}."
    alarms = f"{'at least ' * bool(figures.unknown)}{count_of(false, 'false alarm')}"
    return (
        f"{label} raises {alarms} in {rough_duration(3600 * figures.hours)}{per_hour(false, figures.hours)}."
    )


def per_hour(alarms: int, hours: float) -> str:
    """The end of a sentence that counts some alarms."""
    return f", or {_rate(alarms / hours)} an hour" * bool(alarms)


def evidence(figures: Figures) -> str:
    if not figures.interval:
        return "Nothing says yet which are false: mark them by ear, or give labels." * bool(
            figures.detections
        )
    low, high = map(_rate, figures.interval)
    sentences = [f"Over more audio like this, expect {low} to {high} an hour."]
    if figures.labelled:
        sentences.insert(
            0, f"It finds {figures.found:,} of {figures.labelled:,} labelled ({figures.recall:.0%})."
        )
    if figures.unknown:
        sentences.append(f"Still to review: {figures.unknown:,}.")
    if figures.stray > CROWDED:
        sentences.append(
            f"It fires through {figures.stray:.0%} of the audio away from anything known to be right, so its "
            "alarms run together and their count says little."
        )
    return " ".join(sentences)


def advice(track: Track, alarms_per_hour: float) -> str:
    """The threshold for a rate of false alarms, or why there is none."""
    wanted = f"at most {alarms_per_hour:g} an hour"
    if not track.hours:
        return f"A threshold for {wanted} needs labels, negatives or marks."
    if (needed := FEWEST_EXPECTED / alarms_per_hour) > track.hours:
        return (
            f"There is too little audio to show {wanted}. That takes {rough_duration(3600 * needed)} or more."
        )
    if not (best := track.suggestion(alarms_per_hour)):
        return f"No threshold keeps false alarms to {wanted}."
    assert best.interval
    finds = f", and finds {best.recall:.0%}" if best.labelled else ""
    unknown = f", counting {best.unknown:,} unreviewed as false" * bool(best.unknown)
    rate = _rate((best.false_alarms + best.unknown) / best.hours)
    return (
        f"For {wanted}, set the threshold to {best.threshold:g}. Here that gives {rate} an hour{unknown}"
        f"{finds}. On more audio it could give up to {_rate(best.interval[1])}."
    )


def group_title(group: Group) -> str:
    kind = f"{'Brief ' * (group.seconds < _BRIEF_SECONDS)}{'tonal' if group.is_tonal else 'noisy'} sound"
    low, high = (f"{float(f'{hz:.2g}') / 1000:g}" for hz in (group.low_hz, group.high_hz))
    band = low if low == high else f"{low}–{high}"
    return f"{kind.capitalize()} at {band} kHz" + f", also {group.also}" * bool(group.also)


def group_rows(counted: Counted) -> list[dict[str, Any]]:
    """The groups by the alarms that they cost. `confirmed` of those stop when their sound is masked."""
    rows = []
    for number, members in counted.groups.items():
        group, peaks = counted.scan.groups[number - 1], {(e.recording, e.label, e.peak) for e in members}
        without = [e.without for e in group.causes if (e.recording, e.label, e.peak) in peaks]
        confirmed = sum(each < counted.threshold for each in without)
        rows.append(
            {"group": number, "title": group_title(group), "count": len(members), "confirmed": confirmed}
        )
    return rows


def confirmation(row: dict[str, Any]) -> str:
    return f"Masking that sound stops {row['confirmed']:,} of {row['count']:,}."


def detection_rows(counted: Counted) -> list[dict[str, Any]]:
    keys = DETECTION_COLUMNS[1:]
    return [
        {"file": counted.scan.recordings[each.recording].name} | {key: getattr(each, key) for key in keys}
        for each in counted.detections
    ]


def figures_row(figures: Figures) -> dict[str, Any]:
    low, high = figures.interval or (None, None)
    rates = {"recall": figures.recall, "false_alarms_per_hour": figures.false_alarms_per_hour}
    return vars(figures) | rates | {"low": low, "high": high}


def class_rows(counted: Counted) -> list[dict[str, Any]]:
    wanted = counted.scan.alarms_per_hour
    suggested = (
        counted.tracks[each.label].suggestion(wanted) if wanted else None for each in counted.figures
    )
    return [
        figures_row(each) | {"suggested_threshold": best and best.threshold}
        for each, best in zip(counted.figures, suggested, strict=True)
    ]


def warnings(counted: Counted) -> list[str]:
    return [*counted.scan.notes, *skip_notes(counted.scan.skipped)]


def summary(counted: Counted) -> dict[str, Any]:
    """What `--json` prints."""
    return {
        "hours": counted.scan.hours,
        "detections": detection_rows(counted),
        "per_class": class_rows(counted),
        "groups": group_rows(counted),
        "skipped": counted.scan.skipped,
        "warnings": warnings(counted),
    }


def as_lines(counted: Counted) -> list[str]:
    """What the command prints: the figures of the costliest classes, and the costliest causes."""
    scan, lines, judged = counted.scan, [], [each for each in counted.figures if each.hours]
    fired = [each for each in counted.figures if each.detections and not each.hours]
    for each in (shown := judged[:_CLASSES_LISTED] or fired[:1]):
        lines += [headline(each, scan.hours), f"  {evidence(each)}"]
        if scan.alarms_per_hour:
            lines.append(f"  {advice(counted.tracks[each.label], scan.alarms_per_hour)}")
    if others := [f"“{e.label}” ({e.detections:,})" for e in (*judged, *fired) if e not in shown]:
        lines.append(f"The other classes, with their detections: {first_few(others)}.")
    if rows := group_rows(counted)[:_GROUPS_LISTED]:
        listed, alarms = sum(row["count"] for row in rows), sum(not e.is_right for e in counted.detections)
        lines.append(f"What sets off {f'{listed:,} of the {alarms:,}' if listed < alarms else 'the'} alarms:")
        lines += [f"  {row['count']:>4,}  {row['title']}. {confirmation(row)}" for row in rows]
    return lines or [f"Nothing fires in {rough_duration(3600 * scan.hours)}."]


def _rate(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
