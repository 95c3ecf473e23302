"""An audit in words. A finding says what the model relies on, and never whether it should."""

from dataclasses import asdict
from typing import Any

from ...corpora.sheet import first_few
from ...models.sources import short_name
from ...shortcuts.audit.check import accuracy_of
from ...shortcuts.audit.halves import FEWEST
from ...shortcuts.audit.result import BACKGROUND, REMOVAL, SNIPPET, TRANSPLANT, Audit, Finding, Test
from ..tiles import Said, Tile
from ..wording import percent

MARKS = ("Expected", "Spurious")
YOURS_TO_JUDGE = (
    "A finding means that the model relies on this sound. Only you can say whether it should: "
    "a bark is good evidence of a dog."
)
_TESTS = {
    TRANSPLANT: "Given to {clips} clips of other classes, it takes “{label}” from {without} to {with_it}",
    REMOVAL: "Taken from {clips} clips of the class, “{label}” goes from {with_it} to {without}",
    BACKGROUND: "In {clips} clips' backgrounds alone, “{label}” gets {with_it}, and in others' {without}",
}
_EXAMPLES = {
    (TRANSPLANT, True): ("Another class, with the sound", "The same, with a random snippet"),
    (TRANSPLANT, False): ("Another class, given it", "The same, without it"),
    (REMOVAL, True): ("A random stretch removed", "The sound removed"),
    (REMOVAL, False): ("With it", "The same, without it"),
}


def headline(audit: Audit) -> str:
    if len(audit.too_few) == len(audit.labels):
        return f"There is not enough evidence: an audit needs two classes of {2 * FEWEST} different clips"
    if audit.is_retest:
        return f"This model relies on {len(audit.findings)} of the {len(audit.tested)} things found earlier"
    if not audit.findings:
        return "No sound was confirmed as one that the model relies on"
    return title(audit.findings[0])


def support(audit: Audit) -> str:
    if len(audit.too_few) == len(audit.labels):
        return "The model was checked on these clips, but nothing was looked for."
    apart = "other clips and speakers" if audit.speakers_apart else "other clips"
    count = f"{len(audit.findings)} of {len(audit.tested)} suspects"
    caveat = YOURS_TO_JUDGE if audit.findings else "A faint or rare cue could still be missed."
    return f"{count} held up on {apart} than those that suggested them. {caveat}"


def warnings(audit: Audit) -> list[str]:
    too_few = (
        f"There is not enough evidence for {first_few(audit.too_few)}: a class needs {2 * FEWEST} clips."
    )
    return [*audit.notes, *[too_few] * (0 < len(audit.too_few) < len(audit.labels))]


def provenance(audit: Audit) -> str:
    model, folder = short_name(audit.model.source), short_name(audit.source.folder)
    return f"{model} on {len(audit.answers):,} clips in {folder}"


def accuracy_line(audit: Audit) -> str:
    overall = accuracy_of("", audit.answers)
    return (
        f"The model gets {overall.accuracy:.0%} of {overall.clips:,} clips right "
        f"(95% interval {overall.low:.0%} to {overall.high:.0%})."
    )


def title(finding: Finding) -> str:
    suspect = finding.suspect
    if finding.confirmed:
        return f"For “{suspect.label}”, the model relies on {suspect.about}"
    return f"Not confirmed for “{suspect.label}”: {suspect.about}"


def evidence(finding: Finding) -> list[str]:
    lines = [_test_line(each, finding.suspect.label) for each in finding.tests]
    if finding.earlier is not None:
        lines.insert(
            0, f"Its effect was {_points(finding.earlier)} points, and is now {_points(finding.effect)}."
        )
    return lines or ["Too few clips could be edited to test it."]


def gallery_tiles(finding: Finding) -> list[Tile]:
    return [Tile(sound.title.split("/")[-1], sound.clip()) for sound in finding.gallery]


def example_tiles(finding: Finding) -> list[Tile]:
    titles = _EXAMPLES[finding.best.name, finding.suspect.kind == SNIPPET] if finding.best else ()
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
        Tile(
            each.name.split("/")[-1],
            sound.clip(),
            None,
            [
                Said("Labelled", each.label),
                Said("Heard as", f"{each.predicted}, {percent(each.confidence)}", each.confidence),
            ],
        )
        for sound in audit.mistakes
        for each in [answers[sound.title]]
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
        "about": suspect.about,
        "earlier": finding.earlier,
        "tests": [asdict(each) | {"effect": each.effect} for each in finding.tests],
        "sources": [asdict(each) for each in suspect.sources],
    }


def _test_line(test: Test, label: str) -> str:
    shares = {"with_it": f"{test.with_it:.0%}", "without": f"{test.without:.0%}"}
    said = _TESTS[test.name].format(clips=test.clips, label=label, **shares)
    return (
        f"{said}: an effect of {_points(test.effect)} points ({_points(test.low)} to {_points(test.high)})."
    )


def _points(effect: float) -> int:
    return round(100 * effect)
