"""An audit in words, as JSON, and as an HTML file with its sounds inside and no script.

A finding says what the model relies on, and why that is suspicious if it is. Only the user can judge it.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ...audit.model.accuracy import accuracy_of, breakdown, columns_of, confusion
from ...audit.model.halves import FEWEST
from ...audit.model.result import (
    ALONE,
    BACKGROUND,
    EDGES,
    NONE,
    REMOVAL,
    SNIPPET,
    SPECTRUM,
    TRANSPLANT,
    Answer,
    Audit,
    Band,
    Finding,
    Test,
    as_baseline,
)
from ...audit.model.spectra import in_hertz
from ...models.target import percent
from ...tables.sheet import first_few
from ..explanation.player import data_url
from ..page import render
from ..tiles import Said, Tile, tiles_html

T = TypeVar("T")

_YOURS_TO_JUDGE = "Listen, since only you can say what is a shortcut and what is the class's own sound."
_UNSEEN = (
    "A faint or rare cue could be missed, and so could a codec's artefacts, so audit the data alone too."
)
ORDINARY = "Nothing marks these as suspicious, so they may be each class's own sound."
_ENOUGH = f"{FEWEST} different clips of its own, and as many of other classes or negatives"
_NOTHING_NEW = (
    "A retest looks for nothing new, so this model may have other shortcuts: a full audit looks for those."
)
_EDGES_CUT = "With the silence trimmed from {own}, “{label}” gets {without}. "
# By test, and by the kind of suspect where that has its own wording.
_TESTS = {
    (TRANSPLANT, SNIPPET): "Pasted into {others}, it gives “{label}” {with_it}. "
    "The control, another snippet in its place, gives {without}",
    (TRANSPLANT, BACKGROUND): "With the class's backgrounds mixed into {others}, “{label}” gets {with_it}. "
    "The control, other classes' backgrounds, gets {without}",
    (TRANSPLANT, EDGES): "With the class's edges around {others}, “{label}” gets {with_it}. "
    "The control, other classes' edges, gets {without}",
    (TRANSPLANT, SPECTRUM): "With {others} filtered to the class's spectrum, “{label}” gets {with_it}. "
    "The control, a filter made in the same way from other classes, gets {without}",
    (TRANSPLANT, ""): "Given to {others}, it gives “{label}” {with_it}. "
    "The control, the same edit with another class's amount, gives {without}",
    (REMOVAL, SNIPPET): "With the closest match to it cut from {own}, “{label}” gets {without}. "
    "The control, another stretch cut out, gets {with_it}",
    (REMOVAL, EDGES): _EDGES_CUT + "The control, a cut from the middle of the sound, gets {with_it}",
    (REMOVAL, ""): "With it taken from {own}, “{label}” gets {without}. "
    "The control, the same edit with the class's own amount, gets {with_it}",
    (BACKGROUND, ""): "In the backgrounds alone of {own}, “{label}” gets {with_it}. "
    "The control, other classes' backgrounds, gets {without}",
    (ALONE, ""): "In the edges alone of {own}, “{label}” gets {with_it}. "
    "The control, the middle of the sound alone, gets {without}",
}
_EXAMPLES = {
    (TRANSPLANT, SNIPPET): ("Another class, with the sound", "The same, with a random snippet"),
    (TRANSPLANT, ""): ("Another class, given it", "The same, without it"),
    (REMOVAL, SNIPPET): ("A random stretch removed", "The sound removed"),
    (REMOVAL, EDGES): ("The middle cut out", "The silence trimmed"),
    (REMOVAL, ""): ("With it", "The same, without it"),
}


def is_too_small(audit: Audit) -> bool:
    return len(audit.too_few) == len(audit.labels) and not audit.tested


def is_ranked(audit: Audit) -> bool:
    """An earlier version did not ask what is suspicious, and a retest keeps its findings together."""
    return not audit.is_retest and all(each.reasons is not None for each in audit.findings)


def suspicious_and_ordinary(audit: Audit) -> tuple[list[Finding], list[Finding]]:
    """The second are folded away. With nothing suspicious, there is nothing to fold them behind."""
    suspicious = [each for each in audit.findings if each.is_suspicious]
    if not (suspicious and is_ranked(audit)):
        return audit.findings, []
    return suspicious, [each for each in audit.findings if not each.is_suspicious]


def headline(audit: Audit) -> str:
    if is_too_small(audit):
        return "There is not enough evidence to look for shortcuts"
    if audit.is_retest:
        count = f"{len(audit.findings)} of the {len(audit.tested)} earlier findings"
        if len(audit.tested) == 1:
            return f"Retest: the earlier finding is {'not ' * (not audit.findings)}confirmed for this model"
        return f"Retest: {count} {'is' if len(audit.findings) == 1 else 'are'} confirmed for this model"
    if not audit.findings:
        return "No sound was confirmed as one that the model relies on"
    if is_ranked(audit) and not audit.findings[0].is_suspicious:
        return "Nothing that the model was found to rely on looks suspicious"
    return title(audit.findings[0])


def support(audit: Audit) -> str:
    if is_too_small(audit):
        return f"The model was checked on these clips, but nothing was looked for. A class needs {_ENOUGH}."
    if audit.is_retest:
        untested = sum(each.best is None for each in audit.tested)
        return f"{untested} could not be tested this time. " * bool(untested) + _NOTHING_NEW
    tested, count = sum(each.best is not None for each in audit.tested), len(audit.findings)
    if not tested:
        return "No suspect could be put to the test."
    held = f"{tested} suspect{'s were' if tested > 1 else ' was'} tested, which gave"
    if not count:
        return f"{held} no finding. {_UNSEEN}"
    suspicious = sum(each.is_suspicious for each in audit.findings)
    findings = f"{count} finding{'s' * (count > 1)}" + f", {suspicious or 'none'} suspicious" * is_ranked(
        audit
    )
    return f"{held} {findings}. {_YOURS_TO_JUDGE}" + f" {_UNSEEN}" * (is_ranked(audit) and not suspicious)


def warnings(audit: Audit) -> list[str]:
    found = list(audit.notes)
    if audit.threshold is None and audit.model.activation == "sigmoid":
        found.append(
            "An earlier version made this audit. It called a clip right if its class beat the others, "
            "whether or not it fired, so the accuracy may be far too high. Run it again for the true figures."
        )
    compared = {each.suspect.label for each in audit.tested}
    if unsearched := [label for label in audit.too_few if label in compared]:
        found.append(
            f"Only the backgrounds, edges and spectra of {_quoted(unsearched)} were tested. To be searched "
            f"for other cues, a class needs {2 * FEWEST} different clips, and as many of other classes."
        )
    if (untested := sorted({*audit.too_few} - compared)) and not is_too_small(audit):
        found.append(f"There is not enough evidence for {_quoted(untested)}: a class needs {_ENOUGH}.")
    return found


def _quoted(labels: list[str]) -> str:
    return first_few([f"“{label}”" for label in labels])


def accuracy_line(audit: Audit) -> str:
    """Negatives are counted apart, since a model that never fires gets them all right."""
    overall = accuracy_of("", own := [each for each in audit.answers if each.label != NONE])
    interval, right = (
        f"95% interval {overall.low:.0%} to {overall.high:.0%}",
        sum(each.is_right for each in own),
    )
    if audit.threshold is None:
        line = f"The model gets {overall.accuracy:.0%} of {overall.clips:,} clips right ({interval})."
    else:
        line = (
            f"At a threshold of {100 * audit.threshold:g}%, a clip's own class fires for {right:,} of "
            f"{overall.clips:,} clips ({overall.accuracy:.0%}, {interval})."
        )
    if negatives := [each for each in audit.answers if each.label == NONE]:
        wrong = sum(not each.is_right for each in negatives)
        return f"{line} It says an audited class for {wrong:,} of {len(negatives):,} negatives."
    if len(audit.labels) == 1:
        return f"{line} All are of one class, so they cannot show false accepts: add negatives for that."
    return line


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


def title(finding: Finding) -> str:
    suspect = finding.suspect
    if finding.confirmed:
        return f"For “{suspect.label}”, the model relies on {finding.about}{_within(finding)}"
    return f"Not confirmed for “{suspect.label}”: {suspect.about}"


def _within(finding: Finding) -> str:
    """A snippet's own description already says where it lies."""
    return f", {_band(finding.band)}" if finding.band and finding.suspect.kind != SNIPPET else ""


def _band(band: Band) -> str:
    low, high = in_hertz(band.low_hz), in_hertz(band.high_hz)
    return f"from {low} to {high}" if band.low_hz else f"below {high}"


def why_suspicious(finding: Finding, audit: Audit) -> list[str]:
    """And what else was found that it accounts for."""
    lines = [f"Suspicious: {' '.join(finding.reasons)}"] if finding.reasons else []
    twins = [
        each.about + f" (for “{each.suspect.label}”)" * (each.suspect.label != finding.suspect.label)
        for each in audit.twins_of(finding)
    ]
    return lines + [f"It also accounts for {'; '.join(twins)}."] * bool(twins)


def evidence(finding: Finding) -> list[str]:
    lines = [_test_line(each, finding) for each in finding.tests]
    if band := finding.band:
        kept = "all" if band.share >= 0.995 else f"{band.share:.0%}"
        lines.append(f"Given only {_band(band)}, it keeps {kept} of its effect on {band.clips} clips.")
    if finding.best is None:
        lines.append("It could not be tested: too few clips could be edited and scored.")
    if finding.earlier is not None:
        now = f", and is now {_points(finding.effect)}" * bool(finding.best)
        lines.insert(0, f"Its effect was {in_points(finding.earlier)}{now}.")
    return lines


def gallery_tiles(finding: Finding) -> list[Tile]:
    return [Tile(sound.title.split("/")[-1], sound.clip()) for sound in finding.gallery]


def example_tiles(finding: Finding) -> list[Tile]:
    titles = _worded(_EXAMPLES, finding.best, finding) if finding.best else ()
    return [
        Tile(
            name,
            sound.clip(),
            sound.marked,
            [Said(finding.suspect.label, percent(sound.probability or 0), sound.probability)],
        )
        for name, sound in zip(titles, finding.example, strict=False)
    ]


def mistake_tiles(audit: Audit) -> list[Tile]:
    answers = {each.name: each for each in audit.answers}
    return [
        Tile(sound.title.split("/")[-1], sound.clip(), None, _said(answers[sound.title]))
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
    """Effects are in the class's probability."""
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


def summary(audit: Audit) -> dict[str, Any]:
    """What the command prints as JSON."""
    answers = audit.answers
    return {
        "findings": [
            finding_row(each) | {"twins": list(map(finding_row, audit.twins_of(each)))}
            for each in audit.findings
        ],
        "unconfirmed": [finding_row(each) for each in audit.tested if not each.confirmed],
        "verdict": headline(audit) + f". {_NOTHING_NEW}" * audit.is_retest,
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
        "not_enough_evidence": audit.too_few,
        "skipped": [{"name": name, "reason": reason} for name, reason in audit.skipped.items()],
    }


def as_lines(audit: Audit) -> list[str]:
    """What the command prints for people."""
    lines = [audit.reading, accuracy_line(audit), "", class_table(audit).to_string(index=False), ""]
    lines += [confusion_caption(audit), confusion(audit.answers).to_string()]
    for column in columns_of(audit.answers):
        worst = breakdown(audit.answers, column)[0]
        lines.append(f"Worst {column}: {worst.value}, with {worst.accuracy:.0%} of {worst.clips:,} right.")
    lines += ["", f"{headline(audit)}. {support(audit)}"]
    shown, ordinary = suspicious_and_ordinary(audit)
    for finding in audit.tested if audit.is_retest else shown:
        about = finding.suspect.kind + f", marked {finding.mark}" * bool(finding.mark)
        details = [*why_suspicious(finding, audit), *evidence(finding)]
        lines += ["", f"{title(finding)} ({about})", *(f"  {line}" for line in details)]
    if ordinary:
        lines += ["", ORDINARY, *(f"  {title(each)}: {in_points(each.effect)}" for each in ordinary)]
    return [*lines, ""]


def as_html(audit: Audit) -> bytes:
    wording = (headline, support, warnings, accuracy_line, confusion_caption, class_table, title, evidence)
    parts = (gallery_tiles, example_tiles, mistake_tiles, confusion, columns_of, breakdown)
    helpers = {each.__name__: each for each in (*wording, *parts, suspicious_and_ordinary, why_suspicious)}
    tiles = partial(tiles_html, publish=data_url)
    return render(
        "audit/model.html", audit=audit, tiles=tiles, skipped=audit.skipped, ORDINARY=ORDINARY, **helpers
    ).encode()


def export(audit: Audit, path: Path) -> bytes:
    """The report, or for a `.json` file the baseline."""
    return as_html(audit) if path.suffix.lower() == ".html" else as_baseline(audit, path.parent)


EXPORTS: dict[str, Callable[[Audit], bytes]] = {".html": as_html, ".json": as_baseline}


def _worded(wordings: Mapping[tuple[str, str], T], test: Test, finding: Finding) -> T:
    return wordings.get((test.name, finding.suspect.kind)) or wordings[test.name, ""]


def _test_line(test: Test, finding: Finding) -> str:
    said = _worded(_TESTS, test, finding).format(
        own=f"{test.clips} clips of the class",
        others=f"{test.clips} clips outside the class",
        label=finding.suspect.label,
        with_it=percent(test.with_it),
        without=percent(test.without),
    )
    effect = f"an effect of {in_points(test.effect)} ({_points(test.low)} to {_points(test.high)})"
    untouched = "" if test.untouched is None else f" Untouched, those clips get {percent(test.untouched)}."
    return f"{said}: {effect}.{untouched}"


def in_points(effect: float) -> str:
    return f"{_points(effect)} point{'s' * (abs(_points(effect)) != 1)}"


def _points(effect: float) -> int:
    return round(100 * effect)
