"""The controls under the player, the versions of the clip that they make, and the downloads."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from core.audio.regions import Region
from core.edits.segments import Segments
from core.explain.explanation import Explanation
from core.explain.masks import fill_numbered
from core.explain.settings import Settings
from core.explain.versions import (
    Version,
    box_versions,
    event_versions,
    important_versions,
    masks_heard,
    original,
    query_version,
    without_spans,
)
from core.report.explanation.exports import EXPORTS, as_wav
from core.report.explanation.raven import SUFFIX as RAVEN
from core.report.explanation.view import View
from core.report.explanation.words import spans

from ..download import download_button
from ..memory import memorize, recall, remembered
from ..player import switch_to
from .answers import Answers

PLAYER = "explain-player"
_THE_EVENTS = 0
_HEARD_WHOLE_SECONDS, _LEAD_IN_SECONDS = 10, 0.5
_FILES = {
    ".html": "Report (HTML)",
    ".json": "JSON",
    ".csv": "CSV",
    ".txt": "Audacity labels",
    RAVEN: "Raven table",
}


def keep_spans(clip_digest: str, masked: list[Region]) -> None:
    memorize(f"explain.spans.{clip_digest}", [[span.start, span.end] for span in masked])


def keep_boxes(clip_digest: str, boxes: list[Region]) -> None:
    memorize(
        f"explain.boxes.{clip_digest}", [[box.start, box.end, "", box.low_hz, box.high_hz] for box in boxes]
    )


def plain_view(answers: Answers, settings: Settings) -> View:
    """The clip, and the user's own mask and boxes, which need no explanation."""
    clip, prediction = answers.clip, answers.prediction
    rate = prediction and prediction.model.sample_rate
    heard = (prediction.samples_heard, rate) if prediction and rate else (len(clip.samples), clip.rate)
    segments = Segments.of(*heard, settings.segment_seconds)
    dragged = [Region(*span) for span in recall(f"explain.spans.{clip.digest}", [])]
    own = without_spans(dragged, segments, fill_numbered(settings))
    boxed = box_versions([Region(*box) for box in recall(f"explain.boxes.{clip.digest}", [])], segments)
    versions = [original(segments), *([own] if own.masked.spans else []), *boxed]
    return View(clip, versions, frequency=settings.frequency)


def with_result(view: View, result: Explanation, answers: Answers) -> View:
    """Draw the controls under the player, and return the view with the result and the versions that they
    choose.
    """
    event = _pick_event(result)
    amount, stepper, more = st.columns([5, 4, 6], gap="medium")
    with amount:
        share = _pick_share(result)
    with stepper:
        heard = [_pick_query(result)] if masks_heard(result) else []
    with more:
        overlays = _pick_overlays(result, answers)
        has_own_signs = any(not np.array_equal(each.signed, each.importance) for each in (result, *overlays))
        signed = has_own_signs and remembered(
            st.toggle, "Show evidence for and against", key="explain.signed", default=False
        )
    first = original(result.segments, result.probability)
    versions = [first, *important_versions(result, share), *event, *view.versions[1:], *heard]
    view = replace(view, frequency=view.frequency or result.settings.frequency)
    return replace(view, versions=versions, result=result, overlays=overlays, share=share, signed=signed)


def downloads(view: View) -> None:
    stem = Path(view.clip.name).stem if not (view.result and view.result.stretch) else view.clip.name
    with st.container(horizontal=True):
        for suffix, title in _FILES.items():
            download_button(
                title, partial(EXPORTS[suffix], view), f"{stem}.explained{suffix}", key=f"explain{suffix}"
            )
        settings: dict[str, Any] = {"icon": ":material/download:", "disabled": len(view.versions) < 2}
        with (sounds := st.popover("Masked WAV", key="explain_sounds", on_change="rerun", **settings)):
            for each in view.versions[1:] if sounds.open else ():
                make = partial(as_wav, view, each.key)
                download_button(each.title, make, f"{stem}.{each.key}.wav", key=f"explain.wav.{each.key}")


def _pick_event(result: Explanation) -> list[Version]:
    """The player's cards for the event that the user picks.

    No choice is offered if the only event supports the target, since the usual cards already play it.
    """
    if len(result.events) <= len(result.supporting[:1]):
        return []
    names = [spans([each], result) for each in result.events]
    key = f"explain-event-{result.curve_key}"

    def hear() -> None:
        chosen = st.session_state[key]
        is_far = chosen is not None and result.segments.edges[-1] > _HEARD_WHOLE_SECONDS
        at = max(0, result.events[chosen].start - _LEAD_IN_SECONDS) if is_far else None
        switch_to(PLAYER, "event-alone", "event-removed", at=at)

    number = st.pills(
        "Hear one event, strongest first",
        range(len(names)),
        format_func=lambda number: f"{names[number]} · {result.events[number].role}",
        wrap=True,
        key=key,
        on_change=hear,
    )
    return [] if number is None else event_versions(result, result.events[number], names[number])


def _pick_share(result: Explanation) -> float | None:
    """The share of the clip that counts as important, or None for the events.

    It is remembered for each result, so that one result's share never changes another's exports.
    """
    percent = remembered(
        st.select_slider,
        "How much counts as important",
        key=f"explain.share.{result.curve_key}",
        default=_THE_EVENTS,
        after_change=partial(switch_to, PLAYER, "important", "removed"),
        options=list(range(100)),
        format_func=lambda percent: "The events" if percent == _THE_EVENTS else f"{percent}%",
    )
    return None if percent == _THE_EVENTS else percent / 100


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


def _pick_overlays(result: Explanation, answers: Answers) -> list[Explanation]:
    # Oldest first, so that a new result changes no other's title.
    others, titles, seen = {each.curve_key: each for each in reversed(answers.results)}, {}, Counter[str]()
    for key, each in others.items():
        title = f"{each.explained.name} · {each.recipe}{' · recorded' * (each in answers.recorded)}"
        seen[title] += 1
        titles[key] = title + f" ({seen[title]})" * (seen[title] > 1)
    options = sorted(others.keys() - {result.curve_key}, key=titles.__getitem__)
    chosen = remembered(
        st.multiselect,
        "Overlay other results",
        key=f"explain.overlays.{answers.clip.digest}",
        default=[],
        options=options,
        format_func=lambda key: titles.get(key, key),
        placeholder="Choose" if options else "Explain another class, method or fill first",
    )
    return [others[key] for key in chosen]
