"""Explain: an importance curve over a clip, to look at and listen to."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.audio.labels import Truth
from core.audio.recent import Recording, recording_at
from core.errors import EarmarkError
from core.explain.explanation import Explanation, closest
from core.explain.request import ExplainRequest, FindEvents, Score
from core.explain.settings import Settings
from core.explain.truth import classes_named, truth_warnings, within
from core.explain.versions import masks_heard
from core.models.target import Target, TargetChoice
from core.report.escape import for_markdown
from core.report.explanation.view import View
from core.report.explanation.words import agreement, evidence, headline, method_note, other_settings, reading
from core.report.scan.words import clock
from pages.widgets.audit.auditing import open_audit_of
from pages.widgets.clip_picker import demo_at, first_model, pick_clip, real_clip_at
from pages.widgets.corpora import follow_downloads, offer_downloads
from pages.widgets.explain.answers import Answers, answers_for
from pages.widgets.explain.choices import (
    OPENED,
    chosen_method,
    chosen_stretch,
    pick_class,
    pick_expert_settings,
    pick_frequency,
    pick_method,
    pick_question,
)
from pages.widgets.explain.detections import show_detections
from pages.widgets.explain.listening import PLAYER, downloads, keep_boxes, keep_spans, plain_view, with_result
from pages.widgets.explain.model_input import show_model_input
from pages.widgets.explain.opening import choose_settings
from pages.widgets.explain.running import follow_jobs, run_button
from pages.widgets.explain.spoken import show_words
from pages.widgets.explain.truth import pick_labels, pick_truth
from pages.widgets.jobs import await_answers, forget_answers
from pages.widgets.memory import fold, recall
from pages.widgets.messages import show_error, show_warnings, showing_errors
from pages.widgets.model_picker import pick_model
from pages.widgets.player import player
from pages.widgets.recognizer_picker import wants_recognizer
from pages.widgets.set_picker import DEMO_CLIPS, VOICES, NamedSet
from pages.widgets.stress.smallest import smallest_change

# In a longer recording, choosing a detection comes before listening.
_SEEN_AT_A_GLANCE_SECONDS = 10


def show(answers: Answers, path: Path, recording: Recording) -> None:
    # Every part has a fixed place: the player would stop if an element appeared above it.
    launcher, above, verdict, over, stage, under, controls, below, footer = (st.container() for _ in range(9))
    # Where the detections come first, warnings go under the player, which keeps Play on the first screen.
    is_first = recording.is_large or answers.clip.seconds > _SEEN_AT_A_GLANCE_SECONDS
    detections, messages = (above, under) if is_first else (below, over)
    prediction, truth, choice = answers.prediction, Truth(), TargetChoice()
    question, method = st.sidebar.container(), st.sidebar.container()
    truth_box, demo, cost = st.sidebar.expander("Ground truth"), demo_at(path), ""
    row = launcher.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with showing_errors(messages), truth_box:
        truth = pick_truth(recording, path)
    with row.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
        if prediction:
            named = [at for at, name in enumerate(prediction.classes) if demo and name == demo.target]
            named += [] if demo else classes_named(truth, prediction.classes)
            best_named = max(named, key=prediction.values.__getitem__, default=None)
            index = pick_class(prediction, recording.digest, best_named)
            with question:
                choice = pick_question(prediction, recording.digest, index, answers.by_this_model)
    target = choice.resolve(prediction.model, prediction.values) if prediction else None
    with showing_errors(messages), truth_box:
        truth = pick_labels(truth, recording, demo, target, prediction) if prediction and target else Truth()
    with st.sidebar, fold("Expert settings", "explain_expert"):
        expert = pick_expert_settings()
    with method:
        expert |= pick_method()
    with row:
        st.space("stretch")
        settings = Settings(**expert, frequency=pick_frequency())
    request = replace(answers.request, settings=settings, target=choice)
    result = closest(answers.by_this_model, target, settings, recall(OPENED, "")) if target else None
    with showing_errors(launcher), row:
        cost = run_button(
            request, answers, recording.digest, is_done=bool(result and result.settings == settings)
        )
    with launcher:
        preview = follow_jobs(request)
    with showing_errors(messages):
        result = result and with_events(result, request, answers)
    with verdict:
        show_verdict(result, target, answers, settings, cost, is_preview=bool(preview))
    with showing_errors(messages), detections:
        show_detections(request, answers, target, recording)

    truth = within(truth, request.stretch) if request.stretch else truth
    view = replace(plain_view(answers, settings), truth=truth.regions, target=target, result=preview)
    with showing_errors(messages):
        if result and not preview:
            with controls:
                for sentence in agreement(result, truth.regions):
                    st.markdown(for_markdown(sentence))
                view = with_result(view, result, answers)
        view = view.scored(lambda masked: answers.ask(Score(request, masked)))
    with stage:
        digest = answers.clip.digest
        player(view, key=PLAYER, on_mask=partial(keep_spans, digest), on_box=partial(keep_boxes, digest))
    with messages:
        show_warnings([*warnings(view, answers), *truth.notes])
    with footer:
        if isinstance(view.result, Explanation) and not preview:
            show_figures(view, view.result)
        if target and answers.is_live:
            smallest_change(request, target, answers.clip, answers.state)
        if isinstance(view.result, Explanation) and not preview:
            downloads(view)


def with_events(result: Explanation, request: ExplainRequest, answers: Answers) -> Explanation:
    """The result with its events, which a curve from a benchmark or an earlier release still lacks."""
    if result.masking is None:
        return answers.ask(FindEvents(replace(request, settings=result.settings), result)) or result
    return result


def show_verdict(
    result: Explanation | None,
    target: Target | None,
    answers: Answers,
    settings: Settings,
    cost: str,
    *,
    is_preview: bool,
) -> None:
    if answers.failure:
        show_error(answers.failure)
        st.button("Try the model again", on_click=forget_answers)
    stretch = answers.request.stretch
    where = f":gray-badge[From {clock(stretch.start)} of the recording] " if stretch else ""
    cost = f" :gray[{cost}]" * bool(cost)
    if is_preview:
        st.markdown("**The curve sharpens as the model's answers arrive.** You can listen meanwhile.")
    elif result:
        is_recorded = any(each.curve_key == result.curve_key for each in answers.recorded)
        after = " :blue-badge[Recorded earlier]" * is_recorded
        if result.settings != settings and not answers.absence and (how := other_settings(result, settings)):
            after += f" {for_markdown(how)}{cost}"
        st.markdown(f"{where}**{for_markdown(headline(result))}**{after}")
    elif target:
        asked = f"{where}**Press Explain** to see which moments decide {for_markdown(target.quoted)}."
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(asked + cost, width="content")
            for made in [each for each in answers.by_this_model if each.explained == target][:1]:
                label = f"Show the result of {made.settings.explainer.title}"
                st.button(
                    label, type="tertiary", icon=":material/history:", on_click=choose_settings, args=(made,)
                )
    elif not (answers.failure or answers.absence):
        st.markdown("Loading the model. If it has to be downloaded, this takes a while the first time.")


def show_figures(view: View, result: Explanation) -> None:
    with st.expander("The figures behind this"):
        masks = f" It tried {masks_heard(result):,} different masks, which you can hear." * bool(result.masks)
        st.markdown(for_markdown(" ".join(evidence(replace(view, truth=())))))
        st.caption(for_markdown(method_note(result) + masks))


def warnings(view: View, answers: Answers) -> list[str]:
    prediction = answers.prediction
    found = [*prediction.model.warnings, *prediction.notes] if prediction else [*answers.clip.notes]
    if answers.absence:
        found.append(
            f"You can listen, but new masks get no score and no new curve can be made. {answers.absence}"
        )
    if view.truth:
        found += truth_warnings(view.truth, view.versions[0].masked.segments)
    return [*found, *(view.result.warnings if view.result else ())]


def show_classes(
    clips: NamedSet, path: Path, notices: DeltaGenerator, body: DeltaGenerator, *, is_there: bool
) -> None:
    with st.sidebar.container():
        model = pick_model(first_model(clips, path), notices, of_results=True)
        read_as = st.container()
    with body:
        if model and is_there:
            whole = recording_at(path)
            on_show = answers_for(path, chosen_stretch(whole), model, chosen_method())
            if on_show.is_live and (said := on_show.prediction):
                read_as.caption(for_markdown(reading(said.model, is_long=said.is_long)))
                with read_as, showing_errors():
                    show_model_input(on_show)
            show(on_show, path, whole)
            if clips not in (DEMO_CLIPS, VOICES) and len(clips.files()) > 1:
                label = for_markdown(f"Is it right for the wrong reason? Audit {clips.title}")
                if st.button(label, icon=":material/fact_check:"):
                    open_audit_of(clips)


def main(notices: DeltaGenerator, body: DeltaGenerator) -> None:
    with st.sidebar.container():
        clips, path = pick_clip()
        if path is None:
            raise EarmarkError(f"{clips.title} holds no audio in a format that Earmark reads.")
        if real := real_clip_at(path):
            st.caption(for_markdown(f"{real.download.title}. {real.download.licence}."))
    if real and not path.exists():
        with notices:
            offer_downloads([real.download.name], key="explain")
            follow_downloads()
    with st.sidebar.container():
        is_about_words = wants_recognizer()
    is_there = path.exists() or not real
    if not is_about_words:
        show_classes(clips, path, notices, body, is_there=is_there)
    elif is_there:
        with body:
            show_words(path)


st.title("Which moments made the model say that?", anchor=False)
notices, body = st.container(), st.container()
with showing_errors(body):
    main(notices, body)
await_answers()
