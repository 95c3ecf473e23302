"""Reviewing detections by ear and by keyboard. Marks are stored as they are made."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from core.audio.codec import encode_audio
from core.audio.regions import Region
from core.errors import EarmarkError
from core.models.target import percent, threshold_for
from core.report.escape import for_markdown
from core.report.explanation.player import slowdown
from core.report.explanation.spectrogram import spectrogram_png
from core.report.palette import IMPORTANCE, TRUTH
from core.report.scan import words
from core.report.scan.exports import heard_stretch
from core.scan.counting import Counted, Detection, mark
from core.scan.result import Recording, Scan, store_marks

from ..clip_picker import is_offered
from ..explain.opening import explain_now
from ..memory import remembered
from ..owner import current_owner
from ..routes import publish

_KEY, _TAKEN, _ROWS = "scan-review", "scan_marks_taken", 30
_ALL, _PEAK, _MOST_GAIN = 0, 0.7, 30


def take_marks(scan: Scan) -> None:
    """Store the marks that the list has sent. It repeats each until it is told that it was taken."""
    recordings = {each.digest: each for each in scan.recordings}
    for sent in (st.session_state.get(_KEY) or {}).get("marks") or ():
        digest, label, start, end = sent["about"]
        if sent["number"] > st.session_state.get(_TAKEN, 0) and digest in recordings:
            store_marks(recordings[digest], [Region(start, end, label)], sent["isRight"], current_owner())
            st.session_state[_TAKEN] = sent["number"]


def review(counted: Counted, label: str) -> None:
    """The detections of one class, strongest first, or those of one of its groups."""
    scan, key = counted.scan, f"scan.{counted.scan.key}"
    members, rows = counted.groups, {row["group"]: row for row in words.group_rows(counted)}
    titles = {_ALL: f"All detections ({len(counted.detections):,})"}
    titles |= {number: f"{row['title']} ({row['count']:,})" for number, row in rows.items()}
    for number, group in enumerate(scan.groups, 1):  # so that the choice stays when its last alarm is cleared
        if any(each.group == number for each in counted.detections):
            titles.setdefault(number, f"{words.group_title(group)} (0)")
    group = remembered(
        st.pills,
        "What sets the alarms off",
        key=f"{key}.group",
        default=_ALL,
        options=list(titles),
        format_func=lambda number: for_markdown(titles[number]),
        required=True,
        wrap=True,
        label_visibility="collapsed",
    )
    listed = sorted((e for e in counted.detections if group in (_ALL, e.group)), key=lambda each: -each.score)
    with st.container(horizontal=True, vertical_alignment="center"):
        if group in rows:
            st.caption(words.confirmation(rows[group]), width="stretch")
            for title, is_right in (("All are right", True), ("All are false", False)):
                st.button(title, on_click=mark, args=(scan, members[group], is_right, current_owner()))
    view = [scan.key, label, group, counted.threshold]
    asked = (st.session_state.get(_KEY) or {}).get("more") or {}
    shown = listed[: asked["rows"] if asked.get("view") == view else _ROWS]
    data = {
        "view": view,
        "rows": [_row(scan, each) for each in shown],
        "more": len(shown) + _ROWS if len(listed) > len(shown) else None,
        "taken": st.session_state.get(_TAKEN, 0),
        "colours": [TRUTH, IMPORTANCE],
    }
    script, style, page = (
        Path(__file__).with_suffix(each).read_text("utf-8") for each in (".js", ".css", ".html")
    )
    component = st.components.v2.component("scan_review", html=page, js=script, css=style)
    changes: dict[str, Any] = {f"on_{name}_change": lambda: None for name in ("marks", "more", "explain")}
    if wanted := component(key=_KEY, data=data, **changes).get("explain"):
        for each in shown:
            if _about(scan, each) == wanted:
                _explain(scan, each, counted.threshold)


def _about(scan: Scan, detection: Detection) -> list[Any]:
    return [scan.recordings[detection.recording].digest, detection.label, detection.start, detection.end]


def _row(scan: Scan, detection: Detection) -> dict[str, Any]:
    recording, stretch, rate = (
        scan.recordings[detection.recording],
        heard_stretch(detection),
        scan.model.sample_rate,
    )
    identity = [recording.path, recording.digest, stretch.start, stretch.end, rate]
    where = f"{recording.name}, " * (len(scan.recordings) > 1) + words.clock(detection.start)
    return {
        "about": _about(scan, detection),
        "title": f"{percent(detection.score)} · {where}",
        "cause": words.group_title(scan.groups[detection.group - 1]) if detection.group else "",
        "isRight": detection.is_right,
        "isMarked": detection.is_marked,
        "sound": publish(identity, partial(_sound, recording, stretch), "audio/wav"),
        "picture": publish([*identity, "picture"], partial(_picture, recording, stretch, rate), "image/png"),
    }


def _sound(recording: Recording, stretch: Region) -> bytes:
    """A stretch as a WAV file at an even level, since field recordings are quiet. Empty if it has gone."""
    try:
        clip = recording.clip(stretch)
    except EarmarkError:
        return b""
    gain = _PEAK / max(float(np.abs(clip.samples).max()), _PEAK / _MOST_GAIN)
    return encode_audio(gain * clip.samples, round(clip.rate / slowdown(clip.rate)))


def _picture(recording: Recording, stretch: Region, rate: int | None) -> bytes:
    try:
        clip = recording.clip(stretch)
    except EarmarkError:
        return b""
    return spectrogram_png(clip.at_rate(rate or clip.rate))


def _explain(scan: Scan, detection: Detection, threshold: float) -> None:
    """Open the detection's best window on Explain. One channel of a recording becomes a clip of its own."""
    recording, model = scan.recordings[detection.recording], scan.model
    name = f"{Path(recording.name).stem} at {detection.best.start:.1f} s.wav"
    clip = replace(recording.clip(detection.best), name=name)
    asked, path = (model, detection.label, threshold_for(model, threshold)), Path(recording.path)
    if recording.channel is None and is_offered(path):
        explain_now(path, *asked, stretch=detection.best)
    explain_now(clip, *asked, made_from=path)
