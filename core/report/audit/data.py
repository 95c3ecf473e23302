"""An audit of the data alone in words, as JSON, and as an HTML file with its sounds inside and no script."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...audit.data.result import DataAudit, Giveaway, as_baseline
from ...audit.model.halves import FEWEST
from ...tables.sheet import first_few
from ..explanation.player import data_url
from ..page import render
from ..tiles import Tile, tiles_html

_ENOUGH = f"{FEWEST} different clips of its own, and as many of other classes"
_FEW = 20  # clips of a class


def is_too_small(audit: DataAudit) -> bool:
    return len(audit.too_few) == len(audit.clips)


def headline(audit: DataAudit) -> str:
    if audit.findings:
        return title(audit.findings[0])
    if audit.leaking_copies or audit.leaking_speakers:
        return "The splits are not independent"
    if is_too_small(audit):
        return "There is not enough evidence to look for giveaways"
    return "Nothing that was checked gives the labels away"


def support(audit: DataAudit) -> str:
    if is_too_small(audit):
        return f"Only copies and leaks were looked for. A class needs {_ENOUGH}."
    tested = "speakers" if audit.speakers_apart else "clips"
    method = f"Each check was tested on {tested} that it had not seen, and against shuffled labels."
    if audit.findings:
        return f"{method} A model could learn what it finds. Only an audit of the model shows whether it has."
    fewest = min(count for label, count in audit.measured.items() if label not in audit.too_few)
    if fewest < _FEW:
        return f"{method} With only {fewest} clips of a class, even a strong cue can be missed."
    return f"{method} A faint or rare cue could still be missed."


def warnings(audit: DataAudit) -> list[str]:
    few = f"There is not enough evidence for {first_few(audit.too_few)}: a class needs {_ENOUGH}."
    return [*audit.notes, *[few] * bool(audit.too_few and not is_too_small(audit))]


def clips_line(audit: DataAudit) -> str:
    count, used = sum(audit.clips.values()), sum(audit.measured.values())
    line = (
        f"No model was asked. There are {count:,} clips in {_counted(len(audit.clips), 'class', 'classes')}"
    )
    return line + f", and the checks used {used:,} different ones" * (0 < used < count) + "."


def title(giveaway: Giveaway) -> str:
    return f"“{giveaway.label}” can be told from {giveaway.about}"


def evidence(giveaway: Giveaway) -> str:
    chance = f"one shuffle of the labels in twenty reaches {giveaway.shuffled:.2f}"
    return f"The AUC is {giveaway.auc:.2f}, and {chance}. {giveaway.detail}".strip()


def gallery_tiles(giveaway: Giveaway) -> list[Tile]:
    return [Tile(sound.title.split("/")[-1], sound.clip()) for sound in giveaway.gallery]


def leak_lines(audit: DataAudit) -> list[str]:
    lines = ["No two files hold the same recording."]
    if audit.copies:
        lines = [f"{_counted(len(audit.copies), 'recording is', 'recordings are')} in several files."]
        if mixed := sum(len(each.labels) > 1 for each in audit.copies):
            lines.append(f"{_counted(mixed, 'has', 'have')} more than one label.")
        if audit.leaking_copies:
            lines.append(f"{_counted(len(audit.leaking_copies), 'is', 'are')} in more than one split.")
    if speakers := list(audit.leaking_speakers):
        count = _counted(len(speakers), "speaker is", "speakers are")
        lines.append(f"{count} in more than one split: {first_few(speakers)}.")
    if not audit.split_column:
        lines.append("The clips name no splits, so no leak could be looked for.")
    return lines


def checks_table(audit: DataAudit) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Check": each.about,
            "Class": each.label,
            "AUC": f"{each.auc:.2f}",
            "Shuffled, 1 in 20": f"{each.shuffled:.2f}",
            "p, among all checks": f"{each.p:.3f}",
            "Finding": "yes" if each.confirmed else "no",
        }
        for each in audit.tested
    )


def copies_table(audit: DataAudit) -> pd.DataFrame:
    """Those that leak come first."""
    return pd.DataFrame(
        {
            "Files": first_few(each.names),
            "Match": "exact" if each.is_exact else "near",
            "Labels": ", ".join(each.labels),
            "Splits": ", ".join(each.splits),
        }
        for each in sorted(audit.copies, key=lambda each: (-len(each.splits), -len(each.labels)))
    )


def giveaway_row(giveaway: Giveaway) -> dict[str, Any]:
    return {key: value for key, value in vars(giveaway).items() if key not in ("gallery", "confirmed")}


def summary(audit: DataAudit) -> dict[str, Any]:
    """What the command prints as JSON. With no model, a class has no recall and no false accepts."""
    return {
        "findings": list(map(giveaway_row, audit.findings)),
        "unconfirmed": [giveaway_row(each) for each in audit.tested if not each.confirmed],
        "verdict": headline(audit),
        "clips": sum(audit.clips.values()),
        "per_class": [
            {"label": label, "clips": count, "recall": None, "false_accepts": None}
            for label, count in audit.clips.items()
        ],
        "duplicates": list(map(asdict, audit.copies)),
        "leaks": {"clips": list(map(asdict, audit.leaking_copies)), "speakers": audit.leaking_speakers},
        "not_enough_evidence": audit.too_few,
        "skipped": [{"name": name, "reason": reason} for name, reason in audit.skipped.items()],
    }


def as_lines(audit: DataAudit) -> list[str]:
    """What the command prints for people."""
    lines = [clips_line(audit), "", f"{headline(audit)}. {support(audit)}"]
    for each in audit.findings:
        lines += ["", f"{title(each)} ({each.kind})", f"  {evidence(each)}"]
    copies = [f"  {first_few(each.names)}" for each in audit.leaking_copies or audit.copies]
    return [*lines, "", " ".join(leak_lines(audit)), *copies[:5], ""]


def as_html(audit: DataAudit) -> bytes:
    parts = (headline, support, warnings, clips_line, title, evidence, gallery_tiles, leak_lines)
    helpers = {each.__name__: each for each in (*parts, checks_table, copies_table)}
    tiles = partial(tiles_html, publish=data_url)
    return render("audit/data.html", audit=audit, tiles=tiles, skipped=audit.skipped, **helpers).encode()


def export(audit: DataAudit, path: Path) -> bytes:
    """The report, or for a `.json` file the baseline."""
    return as_html(audit) if path.suffix.lower() == ".html" else as_baseline(audit, path.parent)


EXPORTS: dict[str, Callable[[DataAudit], bytes]] = {".html": as_html, ".json": as_baseline}


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
