"""Step 3: the cue taken out of its clip, and pasted into one of another class."""

from dataclasses import asdict
from typing import Any

import numpy as np
import streamlit as st

from core.audio.codec import load_audio
from core.report.shortcuts.story_text import COLOURS, MODELS
from core.report.tiles import Said, Tile
from core.report.wording import percent
from core.shortcuts.demo.design import LABELS, LOUDEST_DB, QUIETEST_DB
from core.shortcuts.demo.planting import paste
from core.shortcuts.demo.story import CLEAN, PLANTED, Story

from ..jobs import answer
from ..tiles import show_tiles


def take_out_and_paste(story: Story, key: str) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        _take_out(story, st.session_state.get(f"{key}_clip", 0) % len(story.examples))
    with right:
        _paste(story, key)


def _take_out(story: Story, number: int) -> None:
    example, cue, label = story.examples[number], story.design.cue_title, story.design.label
    with_cue = {model: result.probability for model, result in example.explanations.items()}
    fate = "collapses" if example.without[PLANTED] < with_cue[PLANTED] / 2 else "holds"
    st.subheader(f"Without the {cue}, the score {fate}", anchor=False)

    def said(chances: dict[str, float]) -> list[Said]:
        return [
            Said(MODELS[model], f"{label}, {percent(chances[model])}", chances[model], COLOURS[model])
            for model in (PLANTED, CLEAN)
        ]

    tiles = [
        Tile(f"With the {cue}", load_audio(story.sound(f"example-{number}")), example.cue, said(with_cue)),
        Tile(
            "The same speech alone",
            load_audio(story.sound(f"example-{number}-without")),
            None,
            said(example.without),
        ),
    ]
    show_tiles(tiles, columns=2)


def _paste(story: Story, key: str) -> None:
    heading, stage, name = st.container(), st.container(), story.design.cue_title
    with st.container(horizontal=True, vertical_alignment="center"):
        is_pasted = st.toggle(f"Paste the {name} in", key=f"{key}_pasted", width="stretch")
        host = st.pills(
            "Clip",
            story.hosts,
            default=story.hosts[0],
            key=f"{key}_host",
            required=True,
            label_visibility="collapsed",
        )
    clip, cue = load_audio(story.sound(f"host-{host}")), load_audio(story.sound("cue"))
    when, loudness = st.columns(2, gap="medium")
    latest = max(0.1, round(clip.seconds - cue.seconds, 1))
    at = when.slider(
        "When",
        0.0,
        latest,
        round(latest / 2, 1),
        0.1,
        "%.1f s",
        f"{key}_{host}_at",
        disabled=story.design.lasts,
    )
    level = loudness.slider(
        "Level, beside the speech",
        QUIETEST_DB,
        LOUDEST_DB,
        round(story.design.level_db),
        1,
        "%d dB",
        f"{key}_level",
    )
    request: dict[str, Any] = {
        "clip": str(story.sound(f"host-{host}")),
        "cue": str(story.sound("cue")),
        "level_db": level,
    }
    request["at"] = None if story.design.lasts else at
    heard = {
        model: answer("paste", request | {"model": asdict(story.models[model])}) for model in (PLANTED, CLEAN)
    }

    def said(moment: str) -> list[Said]:
        chances = {model: np.array(each[moment]) if each else None for model, each in heard.items()}
        return [
            Said(MODELS[model], "…", 0)
            if each is None
            else Said(
                MODELS[model], f"{LABELS[each.argmax()]}, {percent(each.max())}", each.max(), COLOURS[model]
            )
            for model, each in chances.items()
        ]

    tiles = [Tile(f"A clip that is {host}", clip, None, said("before"))]
    if is_pasted:
        tiles.append(
            Tile(f"With the {name} pasted in", *paste(clip, cue, level, request["at"]), said("after"))
        )
    else:
        tiles.append(Tile(f"The {name} alone", cue))
    heading.subheader(_outcome(heard[PLANTED] if is_pasted else None, name), anchor=False)
    with stage:
        show_tiles(tiles, columns=2)


def _outcome(heard: dict[str, Any] | None, cue: str) -> str:
    if not heard:
        return f"Now give the {cue} to another clip"
    before, after = (LABELS[int(np.argmax(heard[moment]))] for moment in ("before", "after"))
    return f"The prediction stays “{before}”" if before == after else f"The prediction flips to “{after}”"
