"""The Target: what is explained or tested. Nothing else turns a model's outputs into a score.

Outputs are logits or plain numbers, of shape (..., classes). A target's *score* is what explainers work on:
log-odds, which never saturate, or the number itself. Its *value* is what people are shown: a probability, or
again the number.
"""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..errors import EarmarkError
from .spec import ModelSpec

Kind = Literal["class", "detector", "contrast", "number", "word"]

USUAL_THRESHOLD = 0.5
_LABELS_LISTED, _LABELS_SUGGESTED = 12, 5
_BACKGROUND = re.compile(
    r"neg(ative)?s?|backgrounds?( noise)?|others?|none|nothing|noise|silence|unknown|(no|not|non) .+"
)
_BACKGROUND_SHARE, _CLEARLY_HEARD = 0.75, 0.8
_TOSS_UP = 0.05


@dataclass(frozen=True)
class Target:
    """One of a model's outputs, by its `index` and `label`, read in one of four ways.

    The model says a `class` when that beats all the others, and a `detector`'s class when its own probability
    reaches `threshold`. It says a `contrast` when the class beats its `rival`, whatever the others do, and
    the value is then the class's odds against the rival's, as a probability. A `number` is never "said".
    """

    kind: Kind
    index: int
    label: str
    threshold: float = USUAL_THRESHOLD
    rival: int | None = None
    rival_label: str = ""

    def score(self, outputs: ArrayLike) -> np.ndarray:
        """The log-odds or plain number that explainers work on, of shape (...,)."""
        outputs = np.asarray(outputs, dtype=np.float64)
        own = outputs[..., self.index]
        if self.kind == "class":
            return own - log_sum_exp(np.delete(outputs, self.index, axis=-1))
        return own if self.rival is None else own - outputs[..., self.rival]

    def value(self, outputs: ArrayLike) -> float:
        """The probability or plain number that people are shown, for one clip's outputs."""
        return self.value_at(float(self.score(outputs)))

    def value_at(self, score: float) -> float:
        return float(score if self.kind == "number" else sigmoid(score))

    def says(self, outputs: ArrayLike) -> np.ndarray:
        """Whether the model gives this answer, of shape (...,)."""
        if self.kind == "class":
            return np.asarray(outputs).argmax(axis=-1) == self.index
        score = self.score(outputs)
        if self.kind == "detector":
            # Probabilities pass through float32 logits, so one that equals the threshold may fall just short.
            return score >= np.log(self.threshold / (1 - self.threshold)) - 1e-6
        return (score > 0) & (self.kind == "contrast")

    def best(self, rows: np.ndarray) -> np.ndarray:
        """Of several windows' outputs, those that count. A class can score highest in one that it loses."""
        return rows[np.lexsort((self.score(rows), self.says(rows)))[-1]]

    @property
    def name(self) -> str:
        """The target's name in legends, labels and tables."""
        return self.label if self.rival is None else f"{self.label} over {self.rival_label}"

    @property
    def quoted(self) -> str:
        """The target's name as it stands in a sentence."""
        return f"“{self.label}”" if self.rival is None else f"“{self.label}” over “{self.rival_label}”"

    def format(self, value: float) -> str:
        return f"{value:.3g}" if self.kind == "number" else percent(value)

    def statement(self, outputs: ArrayLike) -> str:
        """What the model answers for one clip, as the start of a sentence."""
        value, is_said = self.format(self.value(outputs)), bool(self.says(outputs))
        if self.kind == "number":
            return f"The model gives {self.quoted} a value of {value}"
        if self.kind == "contrast":
            return f"The model {'prefers' if is_said else 'does not prefer'} {self.quoted} ({value})"
        if self.threshold != USUAL_THRESHOLD:
            value += f", with a threshold of {100 * self.threshold:g}%"
        denial = "does not hear" if self.kind == "detector" else "does not say"
        return f"The model {'says' if is_said else denial} {self.quoted} ({value})"


@dataclass(frozen=True)
class WordTarget(Target):
    """A word that a recognizer wrote. For an error it is set against what was `said`. Either may be empty.

    Its outputs are its score, and 1 if the transcript has the word: a recognizer may write a word that it
    finds unlikely. Without `has_odds`, the transcript is all there is, and the value is 1 or 0.
    """

    said: str | None = None
    has_odds: bool = True

    def value_at(self, score: float) -> float:
        return super().value_at(score) if self.has_odds else float(score > 0)

    def says(self, outputs: ArrayLike) -> np.ndarray:
        return np.asarray(outputs)[..., 1] > 0

    @property
    def name(self) -> str:
        return self.label if self.said is None else f"{self.label or 'nothing'} over {self.said or 'nothing'}"

    @property
    def quoted(self) -> str:
        heard, said = (f"“{each}”" if each else "nothing" for each in (self.label, self.said))
        return heard if self.said is None else f"{heard} for {said}"

    def format(self, value: float) -> str:
        return percent(value) if self.has_odds else "yes" if value else "no"

    def statement(self, outputs: ArrayLike) -> str:
        """The start of a sentence on what was written, which as a whole may be the less likely reading."""
        value, said = self.value(outputs), f"“{self.said}”" if self.said else "nothing"
        writes = f"The recognizer writes “{self.label}”"
        if self.said is not None:
            writes = f"{writes} where {said} was said" if self.label else f"The recognizer drops {said}"
        if not self.has_odds:
            return writes
        if self.said is None:
            return f"{writes}{', though it is unsure of it' * (value < 0.5)} ({percent(value)})"
        if abs(value - 0.5) <= _TOSS_UP:
            return f"{writes}. It is a toss-up: it finds the two about equally likely"
        if value > 0.5:
            return f"{writes} ({percent(value)}, against {percent(1 - value)} for what was said)"
        return (
            f"{writes}. It finds what was said likelier as a whole ({percent(1 - value)}), but it writes "
            "one piece at a time and does not get there"
        )


@dataclass(frozen=True)
class TargetChoice:
    """A target as a user names it, before the model has answered. Without a `label`, it is the top class."""

    label: str | int | None = None
    against: str | int | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise EarmarkError(f"A threshold is a probability between 0 and 1, not {self.threshold:g}.")
        if self.threshold is not None and self.against is not None:
            raise EarmarkError("A class is compared with a rival or with a threshold. Give only one of them.")

    def check(self, model: ModelSpec) -> None:
        """Refuses, before any slow work, what the model's labels already rule out."""
        if model.labels:
            self.resolve(model, np.zeros(len(model.labels)))

    def resolve(self, model: ModelSpec, outputs: ArrayLike) -> Target:
        """Make the target, given the untouched clip's `outputs` of shape (classes,) or (windows, classes)."""
        rows = np.array(outputs, dtype=float, ndmin=2)
        names, kind = model.class_names(rows.shape[1]), kind_of(model, rows.shape[1])
        if self.threshold is not None and kind != "detector":
            raise EarmarkError(
                "Only a detector has a threshold. "
                + ("This model's outputs are plain numbers." if kind == "number" else _ONE_CLASS_WINS)
            )
        rival = None if self.against is None else find_class(names, self.against)
        if rival is not None:
            rows[:, rival] = -np.inf
        if self.label is not None:
            index = find_class(names, self.label)
        else:
            index = 0 if kind == "number" else _top_class(model, rows)
        if rival is None:
            return Target(kind, index, names[index], self.threshold or usual_threshold(model))
        if kind == "number":
            raise EarmarkError("This model's outputs are plain numbers, so they have no rivals.")
        if rival == index:
            raise EarmarkError(f"{names[index]!r} cannot be its own rival. Name another class.")
        return Target("contrast", index, names[index], rival=rival, rival_label=names[rival])


_ONE_CLASS_WINS = (
    "This model is read with softmax, so it says whichever class scores highest. "
    "If its classes are independent, set its activation to sigmoid."
)


def usual_threshold(model: ModelSpec) -> float:
    """The probability at which a detector fires, unless the user gives another."""
    return model.threshold or USUAL_THRESHOLD


def kind_of(model: ModelSpec, classes: int) -> Kind:
    """How each of a model's outputs is read by itself. A lone logit is a detector's."""
    if model.activation == "none":
        return "number"
    return "detector" if model.activation == "sigmoid" or classes == 1 else "class"


def threshold_for(model: ModelSpec, threshold: float | None) -> float | None:
    """The threshold if the model is a detector, since no other has one."""
    return threshold if kind_of(model, len(model.labels or ()) or model.columns or 0) == "detector" else None


def target_of(model: ModelSpec, classes: int, label: str | int, threshold: float | None = None) -> Target:
    """The target for one class. A `threshold` applies only if the model is a detector."""
    is_detector = kind_of(model, classes) == "detector"
    return TargetChoice(label, threshold=threshold if is_detector else None).resolve(model, np.zeros(classes))


def values(model: ModelSpec, outputs: ArrayLike) -> np.ndarray:
    """Every class's value at once, in the shape of `outputs`."""
    outputs = np.asarray(outputs, dtype=np.float64)
    kind = kind_of(model, outputs.shape[-1])
    if kind == "class":
        return np.exp(outputs - log_sum_exp(outputs)[..., None])
    return outputs if kind == "number" else sigmoid(outputs)


def is_background(label: str) -> bool:
    """Whether a class's name says that it stands for the absence of the others."""
    return bool(_BACKGROUND.fullmatch(" ".join(re.findall(r"[^\W_]+", label.casefold()))))


# These two are scipy's, which takes longer to import than a small model takes to explain.
def sigmoid(logits: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=np.float64)))


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """The log of the sum of the exponentials along the last axis."""
    highest = logits.max(axis=-1, keepdims=True)
    return highest[..., 0] + np.log(np.exp(logits - highest).sum(axis=-1))


def _top_class(model: ModelSpec, rows: np.ndarray) -> int:
    """The class with the highest value in any window. A background gives way to a class that is heard too.

    When the highest window decides, the pause after a bark scores as high for "Silence" as the bark does for
    "Dog". A class counts as a background by its name, or because it wins nearly every window.
    """
    highest, names = values(model, rows).max(axis=0), model.class_names(rows.shape[1])
    if len(rows) == 1 and model.pooling != "max":
        return int(rows.argmax())
    if kind_of(model, len(names)) == "detector":
        is_heard, is_filler = highest >= usual_threshold(model), np.zeros(len(names), bool)
    else:
        wins = np.bincount(rows.argmax(axis=1), minlength=len(names)) / len(rows)
        is_heard, is_filler = wins > 0, wins >= _BACKGROUND_SHARE
        is_filler &= (highest[is_heard & ~is_filler] >= _CLEARLY_HEARD).any()
    heard = [at for at in np.flatnonzero(is_heard & ~is_filler).tolist() if not is_background(names[at])]
    return max(heard or range(len(names)), key=lambda at: (highest[at], rows[:, at].max()))


def percent(probability: float) -> str:
    """Format a probability, without rounding it to a certainty that the model does not have."""
    if probability > 0.999:
        return "over 99.9%"
    if probability < 0.001:
        return "under 0.1%"
    return f"{probability:.0%}" if 0.01 <= probability <= 0.99 else f"{probability:.1%}"


def find_class(labels: Sequence[str], wanted: str | int) -> int:
    """Find a class by its exact name, its name in any case, its number, or a part unique to its name."""
    text, folded = str(wanted).strip().casefold(), [label.casefold() for label in labels]
    if isinstance(wanted, str) and wanted in labels:
        return labels.index(wanted)
    if isinstance(wanted, str) and text in folded:
        return folded.index(text)
    if text.isdecimal() and int(text) < len(labels):
        return int(text)
    holding = [index for index, label in enumerate(folded) if text in label and not text.isdecimal()]
    if len(holding) == 1 and text:
        return holding[0]
    if holding and text:
        shortest = sorted((labels[index] for index in holding), key=len)[:_LABELS_LISTED]
        raise EarmarkError(
            f"{wanted!r} is part of {len(holding):,} of the model's labels, such as "
            f"{', '.join(map(repr, shortest))}. Give more of the name."
        )
    if len(labels) <= _LABELS_LISTED:
        raise EarmarkError(
            f"The model has no label {wanted!r}. Its labels are {', '.join(map(repr, labels))}."
        )
    closest = sorted(labels, key=lambda label: -_likeness(text, label.casefold()))[:_LABELS_SUGGESTED]
    raise EarmarkError(
        f"The model has no label {wanted!r}. "
        f"The closest of its {len(labels)} labels are {', '.join(map(repr, closest))}."
    )


def _likeness(text: str, label: str) -> float:
    """How like a text a label is. A label may hold several names, as BirdNET's and AudioSet's do."""
    names = {label, *label.replace(", ", "_").split("_")}
    return max(difflib.SequenceMatcher(None, text, name).ratio() for name in names)
