"""What to explain, and how."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from core.audio.recent import Recording
from core.audio.regions import Region
from core.explain.explanation import Explanation
from core.explain.request import Prediction
from core.explain.settings import (
    AUTO,
    EXPLAINERS,
    FILLS,
    MAX_QUERIES,
    METHODS,
    MIN_QUERIES,
    MIN_SEGMENT_SECONDS,
    Settings,
)
from core.models.spec import ModelSpec
from core.models.target import TargetChoice, kind_of, target_of, usual_threshold
from core.report.escape import for_markdown
from core.storage.files import digest_of

from ..memory import memorize, recall, remembered

LARGE_STRETCH = 60  # seconds
OPENED = "explain.opened"  # the curve that another page sent here, until other settings are chosen
_PAPER = Settings("rf")
_TOP_CLASSES, _LETTERS_IN_A_ROW = 4, 36
_NO_RIVAL = -1


def target_key(clip_digest: str, model_source: str) -> str:
    return f"explain.target.{digest_of([clip_digest, model_source])}"


def target_choices(clip_digest: str, model: ModelSpec, target: TargetChoice) -> dict[str, Any]:
    """The choices to memorize so that the page opens with this target."""
    key, threshold = target_key(clip_digest, model.source), target.threshold or usual_threshold(model)
    rival = _NO_RIVAL if target.against is None else target.against
    return {key: target.label, f"{key}.rival": rival, f"{key}.threshold": 100 * threshold}


def pick_class(prediction: Prediction, clip_digest: str, suggested: int | None) -> int:
    """The top classes as buttons, and any other from a list."""
    model, classes, values = prediction.model, prediction.classes, prediction.values
    key, kind = target_key(clip_digest, model.source), kind_of(model, len(classes))
    order = list(range(len(classes))) if kind == "number" else np.argsort(-values, kind="stable").tolist()
    target = next(
        (each for each in (recall(key), suggested) if each is not None and each in order), prediction.top
    )
    as_text = target_of(model, len(classes), 0).format

    def title(index: int) -> str:
        return f"{classes[index]} · {as_text(values[index])}"

    shown = list(dict.fromkeys([*order[:_TOP_CLASSES], target]))
    # Long names, such as BirdNET's, get fewer buttons, so that the row stays on one line.
    while len(shown) > 1 and sum(len(classes[index]) for index in shown) > _LETTERS_IN_A_ROW:
        shown.remove(next(index for index in reversed(shown) if index != target))

    def choose(widget: str) -> None:
        if st.session_state[widget] is not None:
            memorize(key, st.session_state[widget])

    # Each state gets a new widget, so that a poll already on its way cannot restore the previous class.
    top, other = (f"target-{name}-{digest_of([key, target, title(target)])}" for name in ("top", "other"))
    st.pills(
        f"{'Output' if kind == 'number' else 'Class'} to explain",
        shown,
        default=target,
        required=True,
        wrap=True,
        format_func=lambda index: for_markdown(title(index)),
        key=top,
        on_change=choose,
        args=(top,),
        label_visibility="collapsed",
    )
    if others := [index for index in order if index not in shown]:
        st.selectbox(
            "Another class",
            others,
            index=None,
            format_func=title,
            key=other,
            on_change=choose,
            args=(other,),
            placeholder=f"{len(others):,} more",
            label_visibility="collapsed",
            width=130,
        )
    return target


def pick_question(
    prediction: Prediction, clip_digest: str, index: int, results: Sequence[Explanation]
) -> TargetChoice:
    """A class with its rival or its threshold. `results` are the clip's, newest first."""
    model, classes = prediction.model, prediction.classes
    key, kind = target_key(clip_digest, model.source), kind_of(model, len(classes))
    if kind == "number":
        return TargetChoice(index)
    rivals = [each for each in np.argsort(-prediction.values, kind="stable").tolist() if each != index]
    title = "Rival or threshold" if rivals and kind == "detector" else "Rival" if rivals else "Threshold"
    with st.popover(title, width="stretch"):
        rival = _pick_rival(f"{key}.rival", rivals, classes) if rivals else None
        if kind != "detector" or rival is not None:
            return TargetChoice(index, rival)
        return TargetChoice(index, None, _pick_threshold(f"{key}.threshold", model, results))


def _pick_rival(key: str, rivals: list[int], classes: tuple[str, ...]) -> int | None:
    rival = remembered(
        st.selectbox,
        "Why this class, and not",
        key=key,
        default=_NO_RIVAL,
        options=[_NO_RIVAL, *rivals],
        format_func=lambda index: "No rival" if index == _NO_RIVAL else classes[index],
        help="With a rival, the score is the class's odds against that one class, whatever the others get.",
    )
    return None if rival == _NO_RIVAL else rival


def _pick_threshold(key: str, model: ModelSpec, results: Sequence[Explanation]) -> float | None:
    """A clip keeps the threshold at which it was explained, and a new one takes the last that was set."""
    usual, last = usual_threshold(model), f"explain.threshold.{digest_of(model.source)}"
    explained = (100 * (each.threshold or usual) for each in results)
    percent = remembered(
        st.number_input,
        "The detector fires at (%)",
        key=key,
        default=next(explained, recall(last, 100 * usual)),
        after_change=lambda: memorize(last, recall(key)),
        min_value=0.001,
        max_value=99.999,
        step=5.0,
        format="%g",
    )
    return None if percent == 100 * usual else round(percent / 100, 9)


def chosen_stretch(recording: Recording) -> Region | None:
    """The part of a recording that is on show, if not all of it. A large one opens on its first minute."""
    times = recall(f"explain.stretch.{recording.digest}", [0, LARGE_STRETCH] if recording.is_large else [])
    return Region(*times) if times else None


def choose_stretch(clip_digest: str, stretch: Region | None) -> None:
    memorize(f"explain.stretch.{clip_digest}", [stretch.start, stretch.end] if stretch else [])


def chosen_method() -> str:
    method = recall("explain.method", AUTO)
    return method if method in METHODS else AUTO


def pick_method() -> dict[str, Any]:
    method = remembered(
        st.selectbox,
        "Method",
        key="explain.method",
        default=AUTO,
        options=list(METHODS),
        format_func=METHODS.get,
    )
    if EXPLAINERS[method].adaptive:
        return {"method": method}
    fill = remembered(
        st.selectbox,
        "Mask with",
        key="explain.fill",
        default=_PAPER.fill,
        options=list(FILLS),
        format_func=FILLS.get,
    )
    return {"method": method, "fill": fill}


def pick_frequency() -> bool:
    return remembered(
        st.toggle,
        "Frequency",
        key="explain.frequency",
        default=False,
        help="Also find which sound mattered, where several overlap. Each event gets a box, and plays alone.",
    )


def pick_expert_settings() -> dict[str, Any]:
    is_adaptive, let_go = EXPLAINERS[chosen_method()].adaptive, partial(memorize, OPENED, "")

    def number(label: str, name: str, default: int, low: int, high: int, step: int) -> int:
        return remembered(
            st.number_input,
            label,
            key=f"explain.{name}",
            default=default,
            min_value=low,
            max_value=high,
            step=step,
            after_change=let_go,
        )

    def several(label: str, name: str, options: list[Any]) -> tuple[Any, ...]:
        default = list(getattr(_PAPER, name))
        return tuple(
            sorted(
                remembered(
                    st.multiselect,
                    label,
                    key=f"explain.{name}",
                    default=default,
                    options=options,
                    after_change=let_go,
                )
            )
        )

    shortest, usual = round(1000 * MIN_SEGMENT_SECONDS), round(1000 * _PAPER.segment_seconds)
    queries = "Queries, at most" if is_adaptive else "Queries"
    common = {
        "queries": number(queries, "queries", _PAPER.queries, MIN_QUERIES, MAX_QUERIES, 500),
        "segment_seconds": number("Segment length (ms)", "segment", usual, shortest, 60_000, 25) / 1000,
        "seed": number("Seed", "seed", _PAPER.seed, 0, 2**31, 1),
    }
    if is_adaptive:
        crops = remembered(
            st.checkbox,
            "Use crops",
            key="explain.crops",
            default=True,
            help="Short crops save Auto time. Turn them off if the model needs the clip's own length.",
            after_change=let_go,
        )
        return common | {"crops": crops}
    return common | {
        "p": several("Share of segments masked (p)", "p", [0.05, *(tenths / 10 for tenths in range(1, 10))]),
        "d": several("Segments masked in a row (d)", "d", [*range(1, 11), 15, 20]),
    }
