"""The controls under the player, and the versions of the clip that they make."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from core.audio.regions import Region
from core.explain.explanation import DEFAULT_SHARE, Explanation
from core.explain.library import explanation_name
from core.explain.segments import Segments
from core.explain.settings import Settings
from core.explain.versions import (
    Version,
    important_versions,
    masks_heard,
    original,
    query_version,
    without_spans,
)
from core.report.explanation.view import View
from core.report.explanation.words import curve_names

from ..jobs import answer
from ..memory import memorize, recall, remembered
from ..player import switch_to
from .subject import Subject

PLAYER = "explain-player"


def keep_spans(clip_digest: str, spans: list[Region]) -> None:
    memorize(f"explain.spans.{clip_digest}", [[span.start, span.end] for span in spans])


def plain_view(subject: Subject, settings: Settings) -> View:
    """The clip, and the user's own mask, which needs no explanation."""
    clip, prediction = subject.clip, subject.prediction
    rate = prediction and prediction.model.sample_rate
    heard = (prediction.samples_heard, rate) if prediction and rate else (len(clip.samples), clip.rate)
    segments = Segments.of(*heard, settings.segment_seconds)
    spans = [Region(*span) for span in recall(f"explain.spans.{clip.digest}", [])]
    masked = [without_spans(spans, segments, settings)] if spans else []
    return View(clip, [original(segments), *(version for version in masked if version.masked)])


def with_result(view: View, result: Explanation, subject: Subject) -> View:
    """Draws the controls."""
    amount, stepper, more = st.columns([5, 4, 6], gap="medium")
    with amount:
        share = _pick_share()
    with stepper:
        heard = [_pick_query(result)] if masks_heard(result) else []
    with more:
        overlays = _pick_overlays(result, subject)
        has_own_signs = any(not np.array_equal(each.signed, each.importance) for each in (result, *overlays))
        signed = has_own_signs and remembered(
            st.toggle, "Show evidence for and against", key="explain.signed", default=False
        )
    first, *own = view.versions
    important = important_versions(result, share) if result.importance.any() else []
    versions = [first, *important, *own, *heard]
    return replace(view, versions=versions, result=result, overlays=overlays, share=share, signed=signed)


def with_scores(view: View, subject: Subject, target: int) -> View:
    if (prediction := subject.prediction) is None:
        return view
    scores = {"original": float(prediction.probabilities[target])}
    request = subject.request | {"in_windows_for": target if prediction.is_in_windows else None}
    for version in view.versions[1:] if subject.is_live else []:
        if said := answer("score", request | {"version": version.to_dict()}):
            scores[version.key] = prediction.model.probability(said["logits"], target)
    return replace(view, target=prediction.classes[target], scores=scores)


def _pick_share() -> float:
    percent = remembered(
        st.slider,
        "How much counts as important",
        key="explain.share",
        default=round(100 * DEFAULT_SHARE),
        after_change=partial(switch_to, PLAYER, "important", "removed"),
        min_value=1,
        max_value=99,
        format="%d%%",
    )
    return percent / 100


def _pick_query(result: Explanation) -> Version:
    number = remembered(
        st.number_input,
        "A mask that the model heard",
        key=f"explain.query.{masks_heard(result)}",
        default=1,
        after_change=partial(switch_to, PLAYER, "query"),
        min_value=1,
        max_value=masks_heard(result),
    )
    return query_version(result, number - 1)


def _pick_overlays(result: Explanation, subject: Subject) -> list[Explanation]:
    # Reversed, so that a result of the user's own replaces a recorded one of the same run.
    others = {explanation_name(each): each for each in reversed(subject.results)}
    others.pop(explanation_name(result), None)
    titles = dict(zip(others, curve_names(list(others.values())), strict=True))
    chosen = remembered(
        st.multiselect,
        "Overlay other results",
        key=f"explain.overlays.{subject.clip.digest}",
        default=[],
        options=sorted(titles, key=titles.__getitem__),
        format_func=titles.get,
        placeholder="Choose" if others else "Explain another class, method or fill first",
    )
    return [others[name] for name in chosen]
