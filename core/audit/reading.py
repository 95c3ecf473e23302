"""How a model was read for an audit or a stress test, and whether two readings can be compared."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..models.spec import ModelSpec

_FEWEST_TO_JUDGE = 10
_NEAR_CHANCE = 0.25  # of the way from chance to no error


def reading_line(model: ModelSpec, threshold: float | None) -> str:
    """How a model was read, in words. `threshold` is None if its top class is its answer."""
    answer = "Its top class is its answer." if threshold is None else f"Its threshold is {threshold:g}."
    return f"{model.reading} {answer}"


def front_end_doubts(model: ModelSpec, answers: Sequence[tuple[str, bool]]) -> list[str]:
    """A warning if a model with a front end is near chance.

    `answers` has each clip's class, and whether the model got it right. Each class counts alike, since a
    model that never fires gets a folder of mostly negatives mostly right.
    """
    if not model.features or len(answers) < _FEWEST_TO_JUDGE:
        return []
    clips, right = Counter(label for label, _ in answers), Counter(label for label, ok in answers if ok)
    accuracy = sum(right[label] / count for label, count in clips.items()) / len(clips)
    chance = 1 / len(clips) if len(clips) > 1 else 0
    if accuracy > chance + _NEAR_CHANCE * (1 - chance):
        return []
    return [
        f"The model gets {right.total():,} of {len(answers):,} clips right, and is little or no better than "
        f"chance. The likely cause is its front end, {model.features}. "
        "Check that (--features) and the sample rate against the code that trained it."
    ]


def reading_differences(
    old: ModelSpec, old_threshold: float | None, new: ModelSpec, new_threshold: float | None
) -> list[str]:
    """A sentence for each option that differs, with the step that mends it."""
    before, after = _options(old, old_threshold), _options(new, new_threshold)
    if old.fingerprint and old.fingerprint == new.fingerprint:
        # Another model may name its output differently, or give logits, and still mean the same.
        for options, model in ((before, old), (after, new)):
            options |= {"output": model.output, "features": model.features}
            options["scores"] = "probabilities" if model.probabilities else "logits"
    sentences = []
    for name, was in before.items():
        if was != (now := after[name]):
            flag = f"--{was}" if name == "scores" else f"--{name.replace(' ', '-')} {_shown(was)}"
            sentences.append(
                f"The baseline was read with {name} {_shown(was)}, and this run with {_shown(now)}. "
                f"Make a new baseline{f', or pass {flag}' * (was is not None)}."
            )
    return sentences


def _options(model: ModelSpec, threshold: float | None) -> dict[str, Any]:
    return {
        "threshold": threshold,
        "pooling": model.pooling or "mean",  # which a result that names none was made with
        "sample rate": model.sample_rate,
        "activation": model.activation,
        "max seconds": model.max_seconds,
        "window seconds": model.window_seconds,
        "hop seconds": model.hop_seconds,
        "padding": model.padding,
    }


def _shown(value: Any) -> str:
    return "none" if value is None else str(value)
