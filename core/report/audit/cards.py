"""Each of an audit's causes in words, with its picture, its sounds and its remedy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TypeVar

import numpy as np

from ...audit.data.result import CONFLICT, SILENT, STRAY, DataAudit, Giveaway
from ...audit.factors import FACTORS
from ...audit.model.result import (
    BACKGROUND,
    EDGES,
    REMOVAL,
    SNIPPET,
    TRANSPLANT,
    Audit,
    Band,
    Finding,
    Group,
    Test,
)
from ...audit.model.spectra import in_hertz
from ...audit.picture import Picture
from ...audit.sounds import Sound
from ...audit.verdict import NOTHING, AnyAudit, Cause, data_of
from ...edits.effects import Effect
from ...models.target import percent
from ...tables.sheet import first_few
from .. import palette
from ..page import render
from ..tiles import Said, Tile

T = TypeVar("T")

_CLASSES_DRAWN = 8
# By test, and by the kind of suspect where that has its own wording.
_TESTS = {
    (TRANSPLANT, SNIPPET): "Pasted into {others}, it gives “{label}” {with_it}. "
    "The control, another snippet in its place, gives {without}",
    (TRANSPLANT, ""): "Given to {others}, it gives “{label}” {with_it}. "
    "The control, the same edit with another class's amount, gives {without}",
    (REMOVAL, SNIPPET): "With the closest match to it cut from {own}, “{label}” gets {without}. "
    "The control, another stretch cut out, gets {with_it}",
    (REMOVAL, ""): "With it taken from {own}, “{label}” gets {without}. "
    "The control, an edit that leaves it in, gets {with_it}",
    # Only audits before version 4 have these two.
    (BACKGROUND, ""): "In the backgrounds alone of {own}, “{label}” gets {with_it}. "
    "Other classes' get {without}",
    ("alone", EDGES): "In the edges alone of {own}, “{label}” gets {with_it}. Their middles get {without}",
}
_EXAMPLES = {
    (TRANSPLANT, SNIPPET): ("Another class, with the sound", "The same, with a random snippet"),
    (TRANSPLANT, ""): ("Another class, given it", "The same, without it"),
    (REMOVAL, SNIPPET): ("A random stretch removed", "The sound removed"),
    (REMOVAL, ""): ("With it", "The same, without it"),
}
_REMEDIES = {
    SNIPPET: "Paste this sound into clips of every other class, or cut it out of this one.",
    STRAY: "If the sound does not belong to the class, audit a model, which finds it well enough to balance.",
}
_NEW_RECORDINGS = "No edit can undo a source. Record every class with each one."


@dataclass(frozen=True)
class Card:
    """A cause as it is shown: plain `lines`, with the statistics in `details` and the clearest `example`."""

    title: str
    lines: Sequence[str]
    remedy: str = ""
    picture: str = ""  # in HTML
    tiles: Sequence[Tile] = ()
    example: Sequence[Tile] = ()
    details: Sequence[str] = ()


def card(cause: Cause, audit: AnyAudit, *, with_media: bool = True) -> Card:
    """A cause's card. Without media, no sound is decoded and nothing is drawn."""
    picture, sounds, example = None, tuple[Sound, ...](), list[Tile]()
    if finding := cause.finding:
        assert isinstance(audit, Audit)
        words, picture, sounds = _of_finding(finding, cause, audit), finding.picture, finding.gallery
        titles = _worded(_EXAMPLES, finding.best, finding) if finding.best else ()
        example = _compared(titles, finding.example if with_media else (), cause.label)
    elif group := cause.group:
        words = _of_group(group)
        if with_media:
            edited = Effect(group.edit, group.level).wording
            return replace(words, tiles=_compared(("Untouched", edited), group.example, group.label))
    elif cause.giveaways:
        head = cause.giveaways[0]
        words, picture, sounds = _of_giveaway(cause, audit), head.picture, head.gallery
    else:
        data = data_of(audit)
        assert data
        words, sounds = _of_bad_files(cause.kind, data), data.heard.get(cause.kind, ())
    if not with_media:
        return words
    tiles = [
        Tile(s.title.split("/")[-1], s.clip(), None, [Said("Class", s.label)] * bool(s.label)) for s in sounds
    ]
    return replace(
        words, picture=picture_html(picture, cause.label) if picture else "", tiles=tiles, example=example
    )


def title(finding: Finding) -> str:
    suspect = finding.suspect
    if not finding.confirmed:
        return f"Not confirmed for “{suspect.label}”: {suspect.about}"
    # A snippet's own description already says where it lies.
    within = f", {_band(finding.band)}" if finding.band and suspect.kind != SNIPPET else ""
    return f"For “{suspect.label}”, the model relies on {finding.about}{within}"


def evidence(finding: Finding) -> list[str]:
    lines = [_test_line(each, finding) for each in finding.tests]
    if band := finding.band:
        kept = "all" if band.share >= 0.995 else f"{band.share:.0%}"
        lines.append(f"Given only {_band(band)}, it keeps {kept} of its effect on {band.clips} clips.")
    return lines


def picture_html(picture: Picture, chosen: str) -> str:
    """A row for each class: a dot for each clip, or a bar for each word. It needs no script."""
    everything = [each for own in picture.numbers.values() for each in own] or [0.0]
    low, high = min(everything), max(everything)
    words = dict.fromkeys(word for counts in picture.words.values() for word in counts)
    colours = dict(zip(words, cycle(palette.translucent(each, 0.45) for each in palette.SERIES)))
    rows = [
        (
            label,
            [
                (round(100 * (each - low) / (high - low or 1), 1), 29 * at % 70)
                for at, each in enumerate(picture.numbers.get(label, ()))
            ],
            [
                (word, round(100 * counts[word] / sum(counts.values()), 1), colours[word])
                for word in words
                if word in counts
            ],
        )
        for label in list(picture.numbers or picture.words)[:_CLASSES_DRAWN]
        for counts in [picture.words.get(label, {})]
    ]
    ends = [
        np.format_float_positional(e, 3, fractional=False, trim="-") if picture.numbers else ""
        for e in (low, high)
    ]
    marks = {True: palette.IMPORTANCE, False: palette.BLUE}
    return render("audit/picture.html", rows=rows, axis=picture.axis, ends=ends, chosen=chosen, colours=marks)


def _of_finding(finding: Finding, cause: Cause, audit: Audit) -> Card:
    suspect, best = finding.suspect, finding.best
    if not best:
        lines = ["It could not be tested: too few clips could be edited and scored."]
    elif best.name == TRANSPLANT:
        lines = [
            f"When other classes' clips are given it, the model's score for “{suspect.label}” goes from "
            f"{percent(best.without)} to {percent(best.with_it)}."
        ]
    else:
        lines = [
            f"When it is taken away, the model's score for “{suspect.label}” goes from "
            f"{percent(best.with_it)} to {percent(best.without)}."
        ]
    if finding.earlier is not None:
        now = f", and is now {_points(finding.effect)}" * bool(best)
        lines.append(f"Its effect was {in_points(finding.earlier)}{now}.")
    twins = ((each.about, each.suspect.label) for each in audit.twins_of(finding))
    details = [*evidence(finding), *_accounts(twins, suspect.label), *map(_how_well, cause.giveaways[:1])]
    remedy = FACTORS[suspect.trait].remedy if suspect.trait else _REMEDIES[SNIPPET]
    if finding.is_ordinary:
        remedy = f"None is needed if this is the class's own sound. {remedy}"
        lines += [f"It is in doubt because {each.about} tells the class." for each in cause.giveaways[:1]]
    return Card(
        title(finding), [*lines, *(finding.reasons or ())], remedy * finding.confirmed, details=details
    )


def _of_giveaway(cause: Cause, audit: AnyAudit) -> Card:
    head, *twins = cause.giveaways
    how = "" if head.is_trouble else "often " if head.is_suspicious else "sometimes "
    lines = [head.detail or _how_well(head)]
    if cause.grade == NOTHING:
        lines.append("The model was tested on it, and does not use it.")
    elif isinstance(audit, Audit):
        lines.append("No test could settle whether the model uses it.")
    remedy = (
        FACTORS[head.factor].remedy if head.factor in FACTORS else _REMEDIES.get(head.factor, _NEW_RECORDINGS)
    )
    figures = f"That is an AUC of {head.auc:.2f}, with a p of {head.p:.3f} among all checks."
    details = [f"{_how_well(head)} {figures}", *_accounts(((e.about, e.label) for e in twins), head.label)]
    told = f"“{head.label}” can {how}be told by {head.about}"
    source = "The classes come from different sources: " * (head.factor in ("rate", "codec"))
    return Card(source + told, lines, remedy, details=details)


def _how_well(giveaway: Giveaway) -> str:
    return (
        f"Going only by {giveaway.about}, you could tell a clip of “{giveaway.label}” from another "
        f"{giveaway.auc:.0%} of the time."
    )


def _accounts(twins: Iterable[tuple[str, str]], own: str) -> list[str]:
    named = dict.fromkeys(about + f" of “{label}”" * (label != own) for about, label in twins)
    return [f"It also accounts for {'; '.join(named)}."] * bool(named)


def _of_group(group: Group) -> Card:
    edit = Effect(group.edit, group.level).wording
    return Card(
        f"A mild edit breaks “{group.label}”: {edit}",
        [
            f"Of {group.clips} clips, the model gets {group.before:.0%} right as "
            f"they are, and {group.after:.0%} after the edit."
        ],
        "Mix copies with this edit into the training clips of every class.",
    )


def _of_bad_files(kind: str, data: DataAudit) -> Card:
    if kind == SILENT:
        line = (
            f"They hold no sound at all, and are labelled {first_few(data.silent_labels)}: "
            f"{first_few(data.silent)}."
        )
        return Card(
            f"{_counted(len(data.silent), 'file is', 'files are')} silent",
            [line],
            "Leave them out, or record them again.",
        )
    if kind == CONFLICT:
        return Card(
            f"{_counted(len(data.conflicts), 'recording has', 'recordings have')} more than one label",
            [first_few([" is also ".join(each.names) for each in data.conflicts]) + "."],
            "Listen and keep the right label, or leave them out.",
        )
    copies = [" is also ".join(each.names) for each in data.leaking_copies]
    lines = [
        f"{_counted(len(names), f'{what} is', f'{what}s are')} in more than one split: {first_few(names)}."
        for what, names in (("recording", copies), ("speaker", list(data.leaking_speakers)))
        if names
    ]
    return Card("The splits are not independent", lines, "Keep each recording and each speaker in one split.")


def _compared(titles: Sequence[str], sounds: Sequence[Sound], label: str) -> list[Tile]:
    return [
        Tile(
            name,
            sound.clip(),
            sound.marked,
            [Said(label, percent(sound.probability or 0), sound.probability)],
        )
        for name, sound in zip(titles, sounds, strict=False)
    ]


def _band(band: Band) -> str:
    low, high = in_hertz(band.low_hz), in_hertz(band.high_hz)
    return f"from {low} to {high}" if band.low_hz else f"below {high}"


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


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
