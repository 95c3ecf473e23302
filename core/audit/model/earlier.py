"""Audits from before version 3, which knew a suspect by its wording and a clip by its name."""

import re
from dataclasses import asdict
from typing import Any

from ...storage.documents import Body
from ...storage.files import digest_of
from .timbre import Shape, Timbre, timbre_of

_SHAPES: dict[str, Shape] = {
    "a tone": "tone",
    "a rising tone": "rising",
    "a falling tone": "falling",
    "a sound pitched": "pitched",
    "a click or thump": "click",
    "a burst of noise": "noise",
    "a short sound": "other",
    "short sounds": "unalike",
}
_HASHED = {"label", "kind", "about", "sources", "trait", "sign", "carry_a_trait"}
_HASHED_OF_SOURCES = {"name", "where", "start", "end"}
# The bundled audit of then: the name of its file of marks, and the class of each suspicious finding.
EXAMPLE_MARKS = "bb760d81525be5e687001768.json"
EXAMPLE_CLASSES = {"159024d864e1abb7cdebbfe3": "happy", "dd596acd783393ae1f8cac4c": "sad"}


def earlier_key(suspect: Any) -> str:
    """The hash of a Suspect by which its mark and its twins were stored."""
    kept = _HASHED | _HASHED_OF_SOURCES
    return digest_of(asdict(suspect, dict_factory=lambda items: {k: v for k, v in items if k in kept}))


def with_timbres(finding: Body) -> Body:
    """A stored snippet's finding, with the timbres that its wording was made from."""
    suspect = finding["suspect"] | {"timbre": _timbre_in(str(finding["suspect"]["about"]))}
    return finding | {"suspect": suspect, "timbre_in_band": _timbre_in(str(finding.get("in_band")))}


def _timbre_in(words: str) -> Timbre | None:
    """The timbre that some words were made from, or None for version 1's, which gave only a length."""
    shape = next((shape for start, shape in _SHAPES.items() if words.startswith(start)), None)
    hertz = [float(number) * (1000 if kilo else 1) for number, kilo in re.findall(r"([\d.]+) (k?)Hz", words)]
    return timbre_of(shape, *hertz or [0]) if shape else None
