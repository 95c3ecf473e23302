"""Choosing a classifier, once for every page, and saying how to read it.

Python files come only from the command line.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.errors import EarmarkError
from core.jobs.inventory import numbered
from core.jobs.job import jobs_of
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.models.companions import companions, is_companion
from core.models.front_ends import FRONT_ENDS, FrontEnd
from core.models.labels import LABEL_SUFFIXES, parse_class_names, read_class_names
from core.models.sources import (
    BUILT_IN,
    BUNDLED,
    SUGGESTED,
    is_graph_source,
    is_python_source,
    locate,
    refuse_other_formats,
    short_name,
)
from core.models.spec import ModelSpec
from core.models.yamnet import WITHOUT_YAMNET, YAMNET, DownloadYamnet, can_run_yamnet, is_yamnet_downloaded
from core.report.escape import for_markdown
from core.storage.documents import from_plain
from core.storage.files import digest_of
from core.storage.uploads import list_uploads, store_together

from .jobs import job_progress
from .memory import amend, fold, memorize, recall, remembered
from .messages import showing_errors
from .owner import current_owner, is_shared
from .uploader import uploader

_BROUGHT, _ADDED = "model.brought", "models.added"
_MINE, _AS_IT_SAYS = "I have a model…", "As the model says"
_ABOUT = BUILT_IN | {SUGGESTED: "AST: the same kinds of sound as YAMNet. Downloads 350 MB on first use."}


def choose_model(source: str | None) -> None:
    """With None, each page takes the model that suits its audio."""
    memorize(_key(), source)
    memorize(_BROUGHT, None)


def bring_model(model: ModelSpec) -> None:
    """Have Explain use a result's model as it was then, which may no longer be at hand."""
    memorize(_BROUGHT, model)
    if model.source in _offered() and model.source not in BUNDLED:
        memorize(_key(), model.source)


def follow_audio(demo_model: str | None) -> None:
    """Other audio was chosen. A demo brings its own model, in place of any but the user's own."""
    if (brought := recall(_BROUGHT)) and brought["source"] in (BUILT_IN if demo_model else BUNDLED):
        memorize(_BROUGHT, None)
    if demo_model and (chosen := recall(_key())) in BUILT_IN and not chosen.startswith(demo_model):
        memorize(_key(), None)


def pick_model(
    suggested: str | None, notices: DeltaGenerator, *, of_results: bool = False
) -> ModelSpec | None:
    """None while the user has yet to add or download one. Raises EarmarkError if the choice is unusable.

    What is asked of the user goes into `notices`. With `of_results`, an opened result's model comes first.
    """
    options = [*_offered(), *([] if is_shared() else [_MINE])]
    titles = dict(zip(options, numbered(map(short_name, reversed(options)))[::-1], strict=True))
    if of_results and (brought := recall(_BROUGHT)):
        titles = {_BROUGHT: f"{short_name(brought['source'])}, as in the result"} | titles
        key = f"model-{digest_of([brought, titles])}"
        if (source := st.selectbox("Model", list(titles), 0, titles.__getitem__, key=key)) == _BROUGHT:
            return from_plain(brought, ModelSpec)
        choose_model(source)
        st.rerun()
    source = remembered(
        st.selectbox,
        "Model",
        key=_key(),
        default=next(iter(launch().models), suggested),
        after_change=lambda: memorize(_BROUGHT, None),
        options=options,
        format_func=titles.get,
        placeholder="None",
    )
    with st.container():
        if source in _ABOUT:
            st.caption(for_markdown(_ABOUT[source]))
    with notices:
        if source == _MINE:
            _ask_for_model()
        source = _yamnet_or_stand_in() if source == YAMNET else source
    if source in (None, "", _MINE):
        return None
    overrides = _overrides(source)  # first, since a model that has gone is forgotten there
    return ModelSpec(locate(source), **overrides)


def _key() -> str:
    return launch().memory_key("model")


def _key_of(source: str) -> str:
    return f"model.{digest_of(source)}"


def _offered() -> list[str]:
    added = [] if is_shared() else [each for each in recall(_ADDED, []) if not is_python_source(each)]
    return list(dict.fromkeys([*launch().models, *added, *BUILT_IN, *[SUGGESTED] * (not is_shared())]))


def _yamnet_or_stand_in() -> str:
    """The source of YAMNet, or of the bundled model if YAMNet cannot be had.

    It is empty until a download is tried.
    """
    instead = f"so the model in use is {WITHOUT_YAMNET}, which knows only speech, music and dogs."
    if not can_run_yamnet():
        st.warning(f"YAMNet needs the package ai-edge-litert, which is not installed here, {instead}")
        return WITHOUT_YAMNET
    jobs = [job for job, _ in jobs_of(current_owner(), DownloadYamnet, 1)]
    status = job_progress(jobs[0], "YAMNet") if jobs else None
    if is_yamnet_downloaded():
        return YAMNET
    if status and status.active:
        return ""
    if status and status.state == "failed":
        st.warning(f"YAMNet could not be downloaded, {instead}")
        st.button("Try downloading YAMNet again", help=for_markdown(status.error), on_click=_download_yamnet)
        return WITHOUT_YAMNET
    with st.container(border=True):
        st.markdown(
            "**Which model should listen?** Without one of your own, YAMNet names 521 everyday sounds. "
            "It comes from its makers at Google, and your clips stay here."
        )
        with st.container(horizontal=True):
            if not is_shared():
                st.button("I have a model", type="primary", on_click=choose_model, args=(_MINE,))
            st.button("Download YAMNet (4 MB)", type="primary", on_click=_download_yamnet)
    return ""


def _download_yamnet() -> None:
    workers().start(current_owner(), DownloadYamnet())


def _ask_for_model() -> None:
    """Draw the ways to add a model, which is then offered by its name on every page."""
    with st.container(border=True):
        label = "Upload your model: an .onnx or .tflite file, with any labels or manifest that it came with"
        uploader(label, "models", _receive, several=True)
        typed = st.text_input("Or its Hugging Face name", placeholder=SUGGESTED)
        st.caption(
            "A model's folder or Python file is named at the start: `earmark app --model mine.py:model`"
        )
        with showing_errors():
            if is_python_source(name := typed.strip().strip("\"'").removeprefix("https://huggingface.co/")):
                raise EarmarkError("A Python file runs as code, so it can be named only at the start.")
            if name:
                add_model(locate(name))
                st.rerun()


def add_model(source: str, replaced: str = "") -> None:
    """Choose a model, and offer it from now on."""
    amend(_ADDED, lambda held: [*(each for each in held if each not in (source, replaced)), source], [])
    choose_model(source)


def _receive(paths: list[Path], source: str = "") -> None:
    """Take a model with the files that came with it, or more such files for the model `source`."""
    for path in paths:
        refuse_other_formats(path)
    models = [path for path in paths if is_graph_source(path.name)]
    beside = [path for path in paths if is_companion(path)]
    lists = [path for path in paths if path.suffix.lower() in LABEL_SUFFIXES and path not in beside]
    if models[1:] or lists[1:] or len([*models, *lists, *beside]) < len(paths) or not (models or source):
        raise EarmarkError(
            "Upload one .onnx or .tflite file, with its manifest or configs, and one list of its labels "
            "(.txt, .csv or .json)."
        )
    replaced = "" if models else source
    if beside and not models:
        if Path(source) not in list_uploads(current_owner(), "models"):
            raise EarmarkError(f"Put {beside[0].name} beside the model's file, or upload the two together.")
        models, beside = [Path(source)], [*companions(Path(source)), *beside]
    if models:
        folder = store_together(current_owner(), "models", [*models, *beside]) if beside else models[0].parent
        add_model(source := str(folder / models[0].name), replaced)
    labels = str(lists[0]) if lists else recall(f"{_key_of(replaced)}.labels_file")
    if labels:
        memorize(f"{_key_of(source)}.labels_file", labels)


def _overrides(source: str) -> dict[str, Any]:
    key, is_graph = _key_of(source), is_graph_source(source)

    def choice(label: str, name: str, options: Mapping[str, Any], help: str | None = None) -> Any:
        options = {_AS_IT_SAYS: None, **options}
        key_of = f"{key}.{name}"
        return options[
            remembered(st.selectbox, label, key=key_of, default=_AS_IT_SAYS, options=list(options), help=help)
        ]

    def number(label: str, name: str, step: float, **settings: Any) -> Any:
        return remembered(
            st.number_input,
            label,
            key=f"{key}.{name}",
            default=None,
            step=step,
            placeholder=_AS_IT_SAYS,
            **settings,
        )

    with fold("How to read this model", "model_reading") as is_open:
        if is_open and source in recall(_ADDED, []):
            forget = (_ADDED, lambda held: [each for each in held if each != source], list[str]())
            st.button("Take it off the list", on_click=amend, args=forget)
        if is_open and source not in BUILT_IN and not is_shared():
            uploader("Its labels or manifest", "models", partial(_receive, source=source), several=True)
        titles = {kind.title[0].upper() + kind.title[1:]: name for name, kind in FRONT_ENDS.items()}
        front_end = choice("Front end", "front_end", titles, "What the graph takes.") if is_graph else None
        return {
            "features": front_end and _with_settings(key, front_end),
            "labels": _labels(key),
            "sample_rate": number("Sample rate (Hz)", "rate", 1000),
            "activation": choice(
                "Activation",
                "activation",
                {"softmax": "softmax", "sigmoid": "sigmoid", "none: plain numbers": "none"},
                help="Softmax if exactly one class is right. Sigmoid if several can be, as in AudioSet.",
            ),
            "probabilities": choice("Outputs", "outputs", {"Logits": False, "Probabilities": True}),
            "output": remembered(
                st.text_input,
                "The output with the scores",
                key=f"{key}.output",
                default="",
                placeholder="Its name or number, if there are several",
            ).strip()
            or None,
            "window_seconds": number("Window (s)", "window", 0.5, format="%g"),
            "hop_seconds": number("Hop between windows (s)", "hop", 0.1, format="%g"),
            "padding": choice(
                "A short clip is",
                "padding",
                {
                    "Padded with silence": "zeros",
                    "Repeated": "repeat",
                    "Put after silence": "left",
                    "Centred in silence": "centre",
                },
            ),
            "pooling": choice(
                "A clip's score is",
                "pooling",
                {"The highest over time": "max", "The mean over time": "mean"},
                help="For a model with windows or frames. The highest finds a short sound in a long clip.",
            ),
        }


def _with_settings(key: str, front_end: str) -> str:
    typed = remembered(
        st.text_input,
        "Its settings",
        key=f"{key}.{front_end}",
        default="",
        placeholder="name=value, with commas",
        help=for_markdown(f"It has {', '.join(FrontEnd(front_end).defaults)}. Lengths are in samples."),
    )
    return f"{front_end}:{typed}"


def _labels(key: str) -> tuple[str, ...] | None:
    if (file := recall(f"{key}.labels_file")) and Path(file).is_file():
        names = read_class_names(Path(file))
        st.caption(for_markdown(f"{len(names):,} class names from {Path(file).name}"))
        st.button("Forget these names", on_click=memorize, args=(f"{key}.labels_file", None))
        return names or None
    typed = remembered(
        st.text_area,
        "Class names",
        key=f"{key}.labels",
        default="",
        placeholder="In order, one a line or with commas",
    )
    return parse_class_names(typed) or None
