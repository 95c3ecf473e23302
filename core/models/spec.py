"""The ModelSpec: plain data from which any process can load a model, and which says how it is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..errors import EarmarkError
from ..storage.files import digest_of

ACTIVATIONS = ("softmax", "sigmoid", "none")  # none: the outputs are plain numbers
POOLINGS = ("max", "mean")
PADDINGS = ("zeros", "repeat", "left", "centre")
DEFAULT_RATE = 16_000
_SHORTEST_HOP, _LONGEST_WINDOW = 0.001, 600


@dataclass(frozen=True)
class ModelSpec:
    """A model's name, and how to read it.

    A field left as None is filled in by loading the model; one that is set overrides the model's own.

    Attributes
    ----------
    probabilities
        Whether the outputs are probabilities, and not logits.
    max_seconds
        The longest input that the model hears.
    output
        Which of several outputs holds the scores. None is the first.
    window_seconds, hop_seconds, padding
        The window that is slid over a clip, how far it moves, and what fills one that the clip does not.
    pooling
        How the scores of windows or frames become the clip's. None if the model has neither.
    features
        A graph's front end, with its settings. None if it takes the waveform as it is.
    smoothing, threshold
        What a detector's makers say: how many steps are averaged, and the probability at which it fires.
    columns, known_as, labels_from, device, assumptions, warnings
        What loading found out: how many scores it gives, the published model that it resembles, where its
        labels were, where an ONNX graph ran, the fields that are only assumed, and sentences for the user.
        Comparisons ignore these.
    """

    source: str
    labels: tuple[str, ...] | None = None
    sample_rate: int | None = None
    activation: str | None = None
    probabilities: bool | None = None
    max_seconds: float | None = None
    fingerprint: str | None = None
    output: str | None = None
    window_seconds: float | None = None
    hop_seconds: float | None = None
    padding: str | None = None
    pooling: str | None = None
    columns: int | None = field(default=None, compare=False)
    known_as: str = field(default="", compare=False)
    labels_from: str = field(default="", compare=False)
    assumptions: tuple[str, ...] = field(default=(), compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    features: str | None = None
    smoothing: int | None = None
    threshold: float | None = None
    device: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if self.labels is not None:
            object.__setattr__(self, "labels", _label_names(self.labels))
        for name, choices in (("activation", ACTIVATIONS), ("pooling", POOLINGS), ("padding", PADDINGS)):
            if (value := getattr(self, name)) not in (None, *choices):
                listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
                raise EarmarkError(f"The {name} must be {listed}, not {value!r}.")
        if self.sample_rate is not None:
            if not 1000 <= self.sample_rate <= 768_000:
                raise EarmarkError(f"The sample rate is in Hz, from 1000 to 768000, not {self.sample_rate}.")
            object.__setattr__(self, "sample_rate", int(self.sample_rate))
        if self.max_seconds is not None and not self.max_seconds > 0:
            raise EarmarkError(f"The longest input must be above 0 s, not {self.max_seconds}.")
        for name, seconds in (("window", self.window_seconds), ("hop", self.hop_seconds)):
            if seconds is not None and not _SHORTEST_HOP <= seconds <= _LONGEST_WINDOW:
                raise EarmarkError(
                    f"The {name} is in seconds, from {_SHORTEST_HOP} to {_LONGEST_WINDOW}, not {seconds:g}."
                )
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise EarmarkError(f"The model's threshold must be between 0 and 1, not {self.threshold:g}.")
        if self.smoothing is not None and self.smoothing < 1:
            raise EarmarkError(f"The model must average at least one step, not {self.smoothing}.")
        for name in ("assumptions", "warnings"):
            object.__setattr__(self, name, tuple(dict.fromkeys(getattr(self, name))))

    def completed(self, **found: Any) -> "ModelSpec":
        """This spec, with `found` in the fields that it leaves open."""
        return replace(self, **{name: value for name, value in found.items() if getattr(self, name) is None})

    def assuming(self, **guessed: Any) -> "ModelSpec":
        """Fill in the open fields as `completed` does, and note that those values are only assumed."""
        names = (name for name in guessed if getattr(self, name) is None)
        return replace(self.completed(**guessed), assumptions=(*self.assumptions, *names))

    def warning(self, sentence: str) -> "ModelSpec":
        return replace(self, warnings=(*self.warnings, sentence))

    @property
    def key(self) -> str | None:
        """A cache key that changes with the weights and with how they are read. None without a file."""
        # These count only where they are set, since stored results are named by their model's key.
        later = {name: value for name in _LATER if (value := getattr(self, name)) not in (None, "", "cpu")}
        ignored = ("source", "labels", *_LATER)
        read = [
            getattr(self, each.name) for each in fields(self) if each.compare and each.name not in ignored
        ]
        read += later.items()
        # Labels can decide which axis holds the classes, and two of them turn a lone output into two classes.
        return digest_of([read, self.columns, len(self.labels or ()) == 2]) if self.fingerprint else None

    @property
    def drops_the_rest(self) -> bool:
        """Whether its makers fit every clip to one length, by filling a short one and cutting a long one."""
        return bool(self.max_seconds and self.padding and not self.window_seconds)

    @property
    def reading(self) -> str:
        """How a loaded model is read, in one line that marks what is only assumed."""

        def said(name: str, words: str) -> str:
            return f"{words} (assumed)" if name in self.assumptions else words

        parts = [said("sample_rate", f"{(self.sample_rate or DEFAULT_RATE) / 1000:g} kHz")]
        if self.features:
            parts.append(f"through {self.features}")
        if self.drops_the_rest:
            parts.append(f"the first {self.max_seconds:g} s")
        elif self.max_seconds and not self.window_seconds:
            parts.append(f"at most {self.max_seconds:g} s at once")
        if self.window_seconds and not self.hop_seconds:
            parts.append(f"the last {self.window_seconds:g} s")
        elif self.window_seconds:
            parts.append(
                f"windows of {self.window_seconds:g} s "
                + said("hop_seconds", f"every {self.hop_seconds:g} s")
            )
        if self.padding:
            parts.append(said("padding", f"a short clip {_PADDED[self.padding]}"))
        if self.output:
            parts.append(said("output", f"the output “{self.output}”"))
        is_lone = self.columns == 1 and self.activation != "none"
        kind = _KINDS["lone" if is_lone else self.activation or "softmax"][bool(self.probabilities)]
        parts.append(said("probabilities" if "probabilities" in self.assumptions else "activation", kind))
        if (self.smoothing or 1) > 1:
            parts.append(f"averaged over {self.smoothing} windows")
        if self.pooling:
            over = "windows" if self.window_seconds else "frames"
            parts.append(said("pooling", f"the {'highest' if self.pooling == 'max' else 'mean'} over {over}"))
        if self.labels_from:
            parts.append(said("labels", f"labels from {self.labels_from}"))
        if self.device:
            parts.append("on the CPU" if self.device == "cpu" else f"on the GPU ({self.device})")
        return f"Read as {self.known_as}: " * bool(self.known_as) + "; ".join(parts) + "."

    def command_words(self) -> list[str]:
        """The options that name this model on the command line."""
        words = ["--model", self.source]
        if self.labels and not self.labels_from:
            words += [
                "--labels",
                ("\n" if any("," in name for name in self.labels) else ",").join(self.labels),
            ]
        for name in _OPTIONS:
            if (value := getattr(self, name)) is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        return words + {None: [], True: ["--probabilities"], False: ["--logits"]}[self.probabilities]

    def class_names(self, classes: int) -> tuple[str, ...]:
        return self.labels or tuple(str(index) for index in range(classes))


_OPTIONS = (
    *("sample_rate", "activation", "max_seconds", "output"),
    *("window_seconds", "hop_seconds", "padding", "pooling", "features"),
)
_LATER = ("features", "smoothing", "threshold", "device")
_PADDED = {
    "zeros": "padded with silence",
    "repeat": "repeated",
    "left": "put after silence",
    "centre": "centred in silence",
}
# For logits, and for probabilities.
_KINDS = {
    "softmax": ("logits, under softmax", "probabilities that add up to 1"),
    "sigmoid": ("independent logits, under sigmoid", "independent probabilities"),
    "lone": ("one logit", "one probability"),
    "none": ("plain numbers", "plain numbers"),
}


def _label_names(labels: Sequence[Any] | Mapping[int, Any]) -> tuple[str, ...]:
    if isinstance(labels, str | set):
        raise EarmarkError(f"The labels must be a list in the order of the model's outputs, not {labels!r}.")
    ordered = [labels[index] for index in sorted(labels)] if isinstance(labels, Mapping) else labels
    return tuple(str(label) for label in ordered)
