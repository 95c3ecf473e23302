"""An audit of either kind in words, as JSON, and as an HTML file with its sounds inside and no script."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...audit.data import result as data_result
from ...audit.data.result import DataAudit, Giveaway
from ...audit.model import result as model_result
from ...audit.model.accuracy import accuracy_of, breakdown, columns_of, confusion
from ...audit.model.result import NONE, Answer, Audit, Finding, Scanned
from ...audit.verdict import (
    BAD_FILES,
    NOTHING,
    AnyAudit,
    Cause,
    causes_of,
    data_of,
    grade_of,
    is_too_small,
    not_checked,
    ordinary_findings,
)
from ...edits.effects import Effect
from ...models.target import percent
from ...scan.counting import CROWDED
from ...tables.sheet import count_of
from ..explanation.player import data_url
from ..page import render
from ..scan.words import per_hour
from ..tiles import Said, Tile, tiles_html
from ..wording import rough_duration
from .cards import card

_FINDING_KEYS = ("effect", "low", "high", "low_hz", "high_hz", "earlier", "mark")


def shown(audit: AnyAudit) -> list[Cause]:
    """The causes, or for a retest every earlier finding, confirmed or not."""
    if isinstance(audit, Audit) and audit.is_retest:
        return [*causes_of(audit), *ordinary_findings(audit), *unconfirmed(audit)]
    return causes_of(audit)


def set_aside(audit: AnyAudit) -> dict[str, list[Cause]]:
    """What was tested and is no cause, under headings."""
    if not isinstance(audit, Audit) or audit.is_retest:
        return {}
    groups = {
        "Probably each class's own sound": ordinary_findings(audit),
        "Suspected, but not confirmed": unconfirmed(audit),
    }
    return {heading: own for heading, own in groups.items() if own}


def unconfirmed(audit: Audit) -> list[Cause]:
    return [Cause(e.suspect.kind, NOTHING, e.suspect.label, e) for e in audit.tested if not e.confirmed]


def headline(audit: AnyAudit) -> str:
    """The grade, and the first reason for it."""
    grade = grade_of(audit)
    if isinstance(audit, Audit) and audit.is_retest:
        count = f"{len(audit.findings)} of the {len(audit.tested)} earlier findings"
        if len(audit.tested) == 1:
            return f"Retest: the earlier finding is {'not ' * (not audit.findings)}confirmed for this model"
        return f"Retest: {count} {'is' if len(audit.findings) == 1 else 'are'} confirmed for this model"
    if grade == NOTHING:
        return "Nothing found"
    reasons = [card(each, audit, with_media=False).title for each in causes_of(audit) if each.grade == grade]
    unseen = (
        "There is not enough evidence to look for shortcuts"
        if is_too_small(audit)
        else "Not everything was checked"
    )
    return f"{grade.capitalize()}. {[*reasons, unseen][0]}"


def support(audit: AnyAudit) -> str:
    if count := sum(each.grade != NOTHING for each in causes_of(audit)):
        things = f"{count} things need" if count > 1 else "One thing needs"
        return f"{things} your attention. Listen, since only you can say what belongs to a class."
    own = "The model seems to go by each class's own sound. " * bool(ordinary_findings(audit))
    return f"{own}A faint or rare cue could still be missed."


def warnings(audit: AnyAudit) -> list[str]:
    found = list(audit.notes)
    if isinstance(audit, Audit) and audit.threshold is None and audit.model.activation == "sigmoid":
        found.append(
            "An earlier version made this audit. It called a clip right if its class beat the others, "
            "whether or not it fired, so the accuracy may be far too high. Run it again for the true figures."
        )
    return found


def basis(audit: AnyAudit) -> str:
    """What the audit rests on."""
    if isinstance(audit, Audit):
        return accuracy_line(audit)
    count, used = sum(audit.clips.values()), sum(audit.measured.values())
    checked = f", and the checks used {used:,} different ones" * (0 < used < count)
    return (
        f"No model was asked. There are {count:,} clips in {len(audit.clips):,} "
        f"class{'es' * (len(audit.clips) > 1)}{checked}."
    )


def accuracy_line(audit: Audit) -> str:
    """How many clips the model gets right. Negatives are counted apart, since never firing suits them."""
    overall = accuracy_of("", own := [each for each in audit.answers if each.label != NONE])
    interval = f"95% interval {overall.low:.0%} to {overall.high:.0%}"
    right = sum(each.is_right for each in own)
    if audit.threshold is None:
        line = f"The model gets {overall.accuracy:.0%} of {overall.clips:,} clips right ({interval})."
    else:
        line = (
            f"At a threshold of {100 * audit.threshold:g}%, a clip's own class fires for {right:,} of "
            f"{overall.clips:,} clips ({overall.accuracy:.0%}, {interval})."
        )
    if negatives := [each for each in audit.answers if each.label == NONE]:
        wrong = sum(not each.is_right for each in negatives)
        line += f" It says an audited class for {wrong:,} of {len(negatives):,} negatives."
        return line + _alarms([each.scanned for each in negatives if each.scanned])
    if len(audit.labels) == 1:
        return f"{line} All are of one class, so they cannot show false accepts: add negatives for that."
    return line


def _alarms(long: list[Scanned]) -> str:
    if not (seconds := sum(each.seconds for each in long)):
        return ""
    alarms, firing = sum(each.alarms for each in long), sum(each.firing for each in long) / seconds
    where = f" In {rough_duration(seconds)} of long negatives, it"
    if firing > CROWDED:
        return f"{where} fires {firing:.0%} of the time."
    return f"{where} raises {count_of(alarms, 'false alarm')}{per_hour(alarms, seconds / 3600)}."


def confusion_caption(audit: Audit) -> str:
    caption = "Rows are labels, and columns what it heard."
    if audit.threshold is not None:
        caption += " A clip counts under its own class if that fires, or else under the strongest that does."
    has_none = any(NONE in (each.label, each.predicted) for each in audit.answers)
    return caption + f" {NONE} stands for none of the audited classes." * has_none


def class_table(audit: Audit) -> pd.DataFrame:
    has_negatives = any(each.label == NONE for each in audit.answers)
    return pd.DataFrame(
        {
            "Class": each.label,
            "Recall": f"{each.recall:.0%}",
            "Misses": f"{each.misses:,} of {each.clips:,}",
            "False accepts": f"{each.false_accepts:,} of {each.others:,}"
            if each.others
            else "no other clips",
        }
        | ({"Of those, on negatives": f"{each.false_accepts_on_negatives:,}"} if has_negatives else {})
        for each in audit.per_class
    )


def tables(audit: AnyAudit) -> dict[str, pd.DataFrame]:
    """Every check, whatever it found, by the table's title."""
    data, groups = data_of(audit), audit.groups if isinstance(audit, Audit) else ()
    rows = {
        "Under mild edits": [
            {
                "Edit": Effect(e.edit, e.level).wording,
                "Class": e.label,
                "Clips": e.clips,
                "Right before": f"{e.before:.0%}",
                "Right after": f"{e.after:.0%}",
            }
            for e in sorted(groups, key=lambda each: each.after - each.before)
        ],
        "Checks of the data": [
            {
                "Check": e.about,
                "Class": e.label,
                "How well it tells the class (AUC)": f"{e.auc:.2f}",
                "Luck alone could reach": f"{e.shuffled:.2f}",
                "p, among all checks": f"{e.p:.3f}",
                "Beyond luck": "yes" if e.confirmed else "no",
            }
            for e in (data.tested if data else ())
        ],
        "Recordings that are in several files": [
            {
                "Files": ", ".join(e.names),
                "Match": "exact" if e.is_exact else "near",
                "Labels": ", ".join(e.labels),
                "Splits": ", ".join(e.splits),
            }
            for e in (data.copies if data else ())
        ],
    }
    return {title: pd.DataFrame(own) for title, own in rows.items() if own}


def mistake_tiles(audit: Audit) -> list[Tile]:
    answers = {each.name: each for each in audit.answers}
    return [
        Tile(sound.title.split("/")[-1], sound.clip(), sound.marked, _said(answers[sound.title]))
        for sound in audit.mistakes
    ]


def _said(answer: Answer) -> list[Said]:
    own = "" if answer.probability is None else f", which gets {percent(answer.probability)}"
    labelled = Said("Labelled", "negative" if answer.label == NONE else answer.label + own)
    if answer.predicted == NONE:
        return [labelled, Said("Heard as", "no audited class")]
    return [
        labelled,
        Said("Heard as", f"{answer.predicted}, {percent(answer.confidence)}", answer.confidence),
    ]


def finding_row(finding: Finding) -> dict[str, Any]:
    """A finding as JSON, with its effects in the class's probability."""
    suspect, best = finding.suspect, finding.best
    return {
        "label": suspect.label,
        "kind": suspect.kind,
        "effect": finding.effect,
        "low": best and best.low,
        "high": best and best.high,
        "about": finding.about,
        "suspicious": finding.is_suspicious,
        "reasons": list(finding.reasons or ()),
        "low_hz": finding.band and finding.band.low_hz,
        "high_hz": finding.band and finding.band.high_hz,
        "earlier": finding.earlier,
        "mark": finding.mark,
        "tests": [asdict(each) | {"effect": each.effect} for each in finding.tests],
        "sources": [asdict(each) for each in suspect.sources],
    }


def giveaway_row(giveaway: Giveaway) -> dict[str, Any]:
    keys = ("label", "kind", "about", "auc", "shuffled", "p", "detail", "column")
    return {key: getattr(giveaway, key) for key in keys} | {"suspicious": giveaway.is_suspicious}


def cause_row(cause: Cause, audit: AnyAudit) -> dict[str, Any]:
    """A cause as JSON. With a model it has a finding's keys, which are None where no test gave them."""
    words, row = card(cause, audit, with_media=False), dict[str, Any]()
    if isinstance(audit, Audit):
        row = dict.fromkeys(_FINDING_KEYS) | {"reasons": [], "twins": [], "tests": [], "sources": []}
    if cause.giveaways:
        row |= giveaway_row(cause.giveaways[0]) | {"twins": list(map(giveaway_row, cause.giveaways[1:]))}
    if cause.finding and isinstance(audit, Audit):
        row |= finding_row(cause.finding) | {"twins": list(map(finding_row, audit.twins_of(cause.finding)))}
    if group := cause.group:
        about = Effect(group.edit, group.level).wording
        row |= {"about": about, "suspicious": False}
        row |= {key: getattr(group, key) for key in ("edit", "before", "after")}
    return row | {
        "label": cause.label,
        "kind": cause.kind,
        "grade": cause.grade,
        "title": words.title,
        "remedy": words.remedy,
    }


def summary(audit: AnyAudit) -> dict[str, Any]:
    """What the command prints as JSON. With no model, a class has no recall and no false accepts."""
    causes = [each for each in shown(audit) if not each.finding or each.finding.confirmed]
    data = data_of(audit)
    found = {
        "grade": grade_of(audit),
        "verdict": headline(audit),
        "bad_files": [
            {"kind": e.kind, "grade": e.grade, "title": words.title, "remedy": words.remedy}
            for e in causes
            if e.kind in BAD_FILES and (words := card(e, audit, with_media=False))
        ],
        "silent": data.silent if data else [],
        "findings": [cause_row(each, audit) for each in causes if each.kind not in BAD_FILES],
        "not_checked": not_checked(audit),
        "duplicates": list(map(asdict, data.copies if data else ())),
        "leaks": {
            "clips": list(map(asdict, data.leaking_copies if data else ())),
            "speakers": data.leaking_speakers if data else {},
        },
        "not_enough_evidence": audit.too_few,
        "skipped": [{"name": name, "reason": reason} for name, reason in audit.skipped.items()],
    }
    if isinstance(audit, DataAudit):
        return found | {
            "unconfirmed": [giveaway_row(each) for each in audit.tested if not each.confirmed],
            "clips": sum(audit.clips.values()),
            "per_class": [
                {"label": label, "clips": count, "recall": None, "false_accepts": None}
                for label, count in audit.clips.items()
            ],
        }
    answers = audit.answers
    return found | {
        "unconfirmed": [finding_row(each) for each in audit.tested if not each.confirmed],
        "ordinary": [cause_row(each, audit) for each in ordinary_findings(audit) if each not in causes],
        "stress": [{key: value for key, value in vars(e).items() if key != "example"} for e in audit.groups],
        "retest": audit.is_retest,
        "reading": audit.reading,
        "clips": len(answers),
        "accuracy": audit.accuracy,
        "threshold": audit.threshold,
        "per_class": list(map(asdict, audit.per_class)),
        "negatives": sum(each.label == NONE for each in answers),
        "confusion": confusion(answers).to_dict("index"),
        "mistakes": list(map(asdict, audit.wrong)),
        "breakdown": {
            column: list(map(asdict, breakdown(answers, column))) for column in columns_of(answers)
        },
    }


def as_lines(audit: AnyAudit) -> list[str]:
    """What the command prints for people."""
    lines = [f"{headline(audit)}. {support(audit)}" if grade_of(audit) == NOTHING else f"{headline(audit)}."]
    for cause in shown(audit):
        words, mark = card(cause, audit, with_media=False), cause.finding and cause.finding.mark
        about = cause.kind + f", {cause.grade}" * (cause.grade != NOTHING) + f", marked {mark}" * bool(mark)
        said = [*words.lines, *[f"Remedy: {words.remedy}"] * bool(words.remedy)]
        lines += ["", f"{words.title} ({about})", *(f"  {line}" for line in said)]
    if unchecked := not_checked(audit):
        lines += ["", "Not checked:", *(f"  {line}" for line in unchecked)]
    lines += ["", basis(audit)]
    if isinstance(audit, Audit):
        lines += [class_table(audit).to_string(index=False)]
        for column in columns_of(audit.answers):
            worst = breakdown(audit.answers, column)[0]
            lines.append(
                f"Worst {column}: {worst.value}, with {worst.accuracy:.0%} of {worst.clips:,} right."
            )
        lines.append(audit.reading)
    return [*lines, ""]


def as_html(audit: AnyAudit) -> bytes:
    wording = (headline, support, warnings, basis, confusion_caption, class_table, not_checked, card, tables)
    parts = (mistake_tiles, confusion, columns_of, breakdown, shown, set_aside)
    helpers = {each.__name__: each for each in (*wording, *parts)}
    tiles = partial(tiles_html, publish=data_url)
    return render(
        "audit/report.html",
        audit=audit,
        has_model=isinstance(audit, Audit),
        tiles=tiles,
        skipped=audit.skipped,
        **helpers,
    ).encode()


def as_baseline(audit: AnyAudit, folder: Path | None = None) -> bytes:
    if isinstance(audit, DataAudit):
        return data_result.as_baseline(audit, folder)
    return model_result.as_baseline(audit, folder)


def export(audit: AnyAudit, path: Path) -> bytes:
    """The report, or for a `.json` file the baseline."""
    return as_html(audit) if path.suffix.lower() == ".html" else as_baseline(audit, path.parent)


EXPORTS: dict[str, Callable[[AnyAudit], bytes]] = {".html": as_html, ".json": as_baseline}
