"""Choosing a classifier, and saying how to read it. Python files come only from the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from core.errors import EarmarkError
from core.jobs.job import jobs_of
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.models.companions import companions, is_companion
from core.models.front_ends import FRONT_ENDS, FrontEnd
from core.models.labels import LABEL_SUFFIXES, parse_class_names, read_class_names
from core.models.sources import (
    BUILT_IN,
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
from .memory import memorize, recall, remembered
from .owner import current_owner, is_shared
from .uploader import uploader

BROUGHT = "The result's model"
_ANOTHER, _AS_IT_SAYS = "Another model…", "As the model says"
_ABOUT = BUILT_IN | {SUGGESTED: "AST: the same kinds of sound as YAMNet. Downloads 350 MB on first use."}


def model_key(page: str) -> str:
    return launch().memory_key(f"{page}.model")


def bring_model(page: str, model: ModelSpec) -> None:
    """Choose the model that made some results, as it was then. It may no longer be at hand."""
    memorize(f"{page}.brought", model)
    memorize(model_key(page), BROUGHT)


def pick_model(page: str, *, suggested: str | None = None, notices: Any = None) -> ModelSpec | None:
    """None while the user has yet to name or download one. Raises EarmarkError if the choice is unusable.

    YAMNet's download is offered under the choice, or in the container `notices`.
    """
    named = launch().models
    options = list(dict.fromkeys([*named, *BUILT_IN, *([] if is_shared() else [SUGGESTED, _ANOTHER])]))
    if brought := recall(f"{page}.brought"):
        options.append(BROUGHT)
    source = remembered(
        st.selectbox,
        "Model",
        key=model_key(page),
        default=options[0] if named else suggested or options[0],
        options=options,
        format_func=_titles(options).get,
    )
    if source == BROUGHT:
        st.caption(for_markdown(short_name(brought["source"])))
        return from_plain(brought, ModelSpec)
    with st.container():
        if source == _ANOTHER:
            source = _another_model(page)
        else:
            st.caption(for_markdown(_ABOUT.get(source, "Named when Earmark was started.")))
        if source == YAMNET:
            with notices or st.container():
                source = _yamnet_or_stand_in()
    return (
        ModelSpec(locate(source), **_overrides(_key_of(page, source), is_graph_source(source)))
        if source
        else None
    )


def _key_of(page: str, source: str) -> str:
    return f"{page}.{digest_of(source)}"


def _titles(sources: list[str]) -> dict[str, str]:
    names = [short_name(source) for source in sources]
    return {
        source: name if names.count(name) == 1 else source
        for source, name in zip(sources, names, strict=True)
    }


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
    st.info("YAMNet names 521 everyday sounds. It comes from its makers at Google, and your clips stay here.")
    st.button("Download YAMNet (4 MB)", type="primary", on_click=_download_yamnet)
    return ""


def _download_yamnet() -> None:
    workers().start(current_owner(), DownloadYamnet())


def _another_model(page: str) -> str:
    key = f"{page}.another"

    def named() -> str:
        return recall(key, "").strip().strip("\"'").removeprefix("https://huggingface.co/")

    def receive(paths: list[Path]) -> None:
        for path in paths:
            refuse_other_formats(path)
        models = [path for path in paths if is_graph_source(path.name)]
        beside = [path for path in paths if is_companion(path)]
        lists = [path for path in paths if path.suffix.lower() in LABEL_SUFFIXES and path not in beside]
        if len(models) > 1 or len(lists) > 1 or len(models) + len(lists) + len(beside) < len(paths):
            raise EarmarkError(
                "Upload one .onnx or .tflite file, with its manifest or configs, and one list of its labels "
                "(.txt, .csv or .json). A model of other files stays in its folder: type its path instead."
            )
        # What is uploaded before its model is kept under the empty name until that comes.
        waiting = _key_of(page, "")
        labels = str(lists[0]) if lists else recall(f"{waiting}.labels_file")
        if models:
            beside = [*filter(Path.is_file, map(Path, recall(f"{waiting}.beside") or ())), *beside]
        elif beside and (earlier := Path(named())) in list_uploads(current_owner(), "models"):
            labels = labels or recall(f"{_key_of(page, named())}.labels_file")
            models, beside = [earlier], [*companions(earlier), *beside]
        elif beside:
            memorize(f"{waiting}.beside", [*(recall(f"{waiting}.beside") or ()), *map(str, beside)])
        memorize(f"{waiting}.labels_file", None)
        if models:
            folder = (
                store_together(current_owner(), "models", [*models, *beside]) if beside else models[0].parent
            )
            memorize(key, str(folder / models[0].name))
            memorize(f"{waiting}.beside", None)
        if labels:
            memorize(f"{_key_of(page, named())}.labels_file", labels)

    remembered(st.text_input, "Hugging Face name, folder, .onnx or .tflite file", key=key, default="")
    uploader("Or upload a model, with its labels or manifest", "models", receive, several=True)
    if is_python_source(named()):
        raise EarmarkError(
            "A Python file runs as code, so name it when you start: earmark app --model mine.py:model"
        )
    if named() and Path(named()).is_absolute():
        st.caption(for_markdown(short_name(named())))
    return named()


def _overrides(key: str, is_graph: bool) -> dict[str, Any]:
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

    with st.expander("How to read this model"):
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
