"""The Clever Hans demo, in five steps.

A visitor's choices last for their session, and one button resets them.
"""

from dataclasses import replace

import streamlit as st

from core.audio.recent import recent_clip
from core.audit.demo.design import LOUDEST_DB, QUIETEST_DB
from core.audit.demo.story import CLEAN, CURED, PLANTED, RECORDED, PasteRequest, Story
from core.explain.request import ExplainRequest, Score
from core.explain.versions import important_versions, original, without_spans
from core.models.spec import ModelSpec
from core.models.target import percent
from core.report.audit import figures
from core.report.audit import story as text
from core.report.escape import for_markdown
from core.report.explanation.view import View
from core.report.tiles import Said, Tile

from ..audit.auditing import audit_story
from ..jobs import ask
from ..player import player
from ..tiles import QUIET, show_tiles

_ROUND = "hans_round"


def show_story(story: Story) -> None:
    # Starting over changes every key, which gives each widget its default.
    key = f"hans_{story.folder.name}_{st.session_state.get(_ROUND, 0)}"
    titles = list(_STEPS)
    with st.container(horizontal=True, vertical_alignment="center"):
        step = st.pills(
            "Step",
            titles,
            default=titles[0],
            key=key,
            required=True,
            label_visibility="collapsed",
            width="stretch",
            wrap=True,
        )
        st.button("Start over", icon=":material/restart_alt:", type="tertiary", on_click=_start_over)
    _STEPS[step](story, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if later := titles[titles.index(step) + 1 :]:
            st.button("Next", type="primary", on_click=st.session_state.update, args=({key: later[0]},))
        elif st.button("See what the audit found", type="primary"):
            audit_story(story)
        badges = ":blue-badge[Recorded earlier] " * (story.folder == RECORDED.parent)
        st.caption(
            badges + for_markdown(f"{story.about}. Scores are on {story.test_clips:,} test clips."),
            width="stretch",
        )


def _two_models(story: Story, key: str) -> None:
    st.subheader(text.scores_headline(story), anchor=False)
    st.markdown(f"{text.setup(story)} Each is tested on new clips like those that it learned from.")
    label, tiles = story.design.label, []
    for model, sound in {CLEAN: "example-0-without", PLANTED: "example-0"}.items():
        score, colour = story.scores[model][model], text.COLOURS[model]
        answers = [
            Said("Clips that it gets right", f"{score.accuracy:.0%}", score.accuracy, colour),
            Said(f"AUC for “{label}”", f"{score.auc:.3f}", score.auc, colour),
        ]
        tiles.append(
            Tile(
                f"{text.MODELS[model]}: “{label}” sounds like this",
                recent_clip(story.sound(sound)),
                None,
                answers,
            )
        )
    show_tiles(tiles, columns=2)


def _numbers(story: Story, key: str) -> None:
    st.subheader(text.numbers_headline(story), anchor=False)
    st.markdown(text.numbers_support(story))
    left, right = st.columns(2, gap="large")
    left.markdown(f"**Does each model tell “{story.design.label}” from the rest?**")
    left.plotly_chart(figures.class_auc_figure(story), config=QUIET)
    right.markdown(f"**Do Clever Hans's explanations mark the {story.design.cue_title}?**")
    if story.located:
        right.plotly_chart(figures.localization_figure(story), config=QUIET)
    else:
        right.info(
            "A curve over time cannot be scored on a cue that is everywhere, "
            "or shorter than a segment. The audit looks for such cues."
        )
    st.caption(text.PAPER)
    st.markdown(text.REAL_CASE)


def _start_over() -> None:
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1


def _guess_and_reveal(story: Story, key: str) -> None:
    number = st.session_state.get(f"{key}_clip", 0) % len(story.examples)
    example, path, state = story.examples[number], story.sound(f"example-{number}"), f"{key}_{number}"
    result, guess = example.explanations[PLANTED], st.session_state.get(f"{state}_guess", [])
    is_revealed = st.session_state.get(f"{state}_revealed", False)
    st.subheader(
        f"Clever Hans gives “{result.target}” {percent(result.probability)}. Which moment decides it?",
        anchor=False,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        invitation = "Listen, and drag over your guess to hear the clip without it. Then reveal."
        st.markdown(text.guess_verdict(story, example, guess) if is_revealed else invitation, width="stretch")
        st.button(
            "Reveal",
            type="primary",
            disabled=is_revealed,
            on_click=st.session_state.update,
            args=({f"{state}_revealed": True},),
        )
        st.button("Another clip", on_click=st.session_state.update, args=({f"{key}_clip": number + 1},))
    masked = [replace(without_spans(guess, result.segments), title="Without your guess")] if guess else []
    view = View(
        recent_clip(path), [original(result.segments, result.probability), *masked], target=result.explained
    )
    if is_revealed:
        view = replace(
            view,
            versions=[*view.versions, *important_versions(result)],
            result=result,
            overlays=[example.explanations[CLEAN]],
            names=[text.MODELS[PLANTED], text.MODELS[CLEAN]],
            truth=[example.cue],
            truth_name=f"The {story.design.cue_title}",
        )
    about = ExplainRequest(path, story.models[PLANTED], result.settings, result.choice)
    player(
        view.scored(lambda masked: ask(Score(about, masked))),
        key=f"{key}_player",
        on_mask=lambda spans: st.session_state.update({f"{state}_guess": spans}),
    )


def _take_out_and_paste(story: Story, key: str) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        _take_out(story, st.session_state.get(f"{key}_clip", 0) % len(story.examples))
    with right:
        _paste(story, key, {name: story.models[name] for name in (PLANTED, CLEAN)})


def _take_out(story: Story, number: int) -> None:
    example, cue, label = story.examples[number], story.design.cue_title, story.design.label
    with_cue = {model: result.probability for model, result in example.explanations.items()}
    st.subheader(text.removal_headline(story, example), anchor=False)

    def said(chances: dict[str, float]) -> list[Said]:
        return [
            Said(
                text.MODELS[model], f"{label}, {percent(chances[model])}", chances[model], text.COLOURS[model]
            )
            for model in (PLANTED, CLEAN)
        ]

    tiles = [
        Tile(f"With the {cue}", recent_clip(story.sound(f"example-{number}")), example.cue, said(with_cue)),
        Tile(
            "The same speech alone",
            recent_clip(story.sound(f"example-{number}-without")),
            None,
            said(example.without),
        ),
    ]
    show_tiles(tiles, columns=2)


def _cure(story: Story, key: str) -> None:
    left, right = st.columns(2, gap="large")
    left.subheader(text.cure_headline(story), anchor=False)
    left.markdown(for_markdown(text.cure_support(story)))
    if story.cure and story.cure.model:
        with right:
            _paste(story, f"{key}_cure", {PLANTED: story.models[PLANTED], CURED: story.cure.model})


def _paste(story: Story, key: str, models: dict[str, ModelSpec]) -> None:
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
    clip, cue = recent_clip(story.sound(f"host-{host}")), recent_clip(story.sound("cue"))
    when, loudness = st.columns(2, gap="medium")
    latest = max(0.1, round(clip.seconds - cue.seconds, 1))
    at = when.slider(
        "When",
        0.0,
        latest,
        round(latest / 3, 1),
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
    sounds = story.sound(f"host-{host}"), story.sound("cue")
    requests = {
        model: PasteRequest(spec, *sounds, level, None if story.design.lasts else at)
        for model, spec in models.items()
    }
    heard = {model: answers for model, request in requests.items() if (answers := ask(request))}

    def said(*, after: bool) -> list[Said]:
        return [
            Said(
                text.NAMES[model],
                f"{each.label}, {percent(each.probability)}",
                each.probability,
                text.COLOURS[model],
            )
            if (each := heard[model][after] if model in heard else None)
            else Said(text.NAMES[model], "…", 0)
            for model in requests
        ]

    tiles = [Tile(f"A clip that is {host}", clip, None, said(after=False))]
    if is_pasted:
        tiles.append(Tile(f"With the {name} pasted in", *requests[PLANTED].pasted(), said(after=True)))
    else:
        tiles.append(Tile(f"The {name} alone", cue))
    is_answered = is_pasted and len(heard) == len(requests)
    waiting = "Asking both models…" if is_pasted else f"Now give the {name} to another clip"
    headline, fates = text.paste_verdict(heard) if is_answered else (waiting, "Both models hear it live.")
    heading.subheader(headline, anchor=False)
    with stage:
        show_tiles(tiles, columns=2)
        st.markdown(fates)


_STEPS = {
    "1 · Two models": _two_models,
    "2 · Which moment matters?": _guess_and_reveal,
    "3 · Take it out, paste it in": _take_out_and_paste,
    "4 · The numbers": _numbers,
    "5 · The cure": _cure,
}
