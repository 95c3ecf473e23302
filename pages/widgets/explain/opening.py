"""What the Explain page opens with: the choices that another page makes for it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import streamlit as st

from core.audio.clip import Clip
from core.audio.codec import encode_audio, load_audio
from core.audio.recent import recording_at
from core.audio.regions import Region
from core.errors import EarmarkError
from core.explain.demos import DEMOS, Demo
from core.explain.explanation import EXPLANATIONS, Explanation, recorded_copies_folder
from core.explain.settings import AUTO, FILLS
from core.jobs.job import list_jobs
from core.jobs.launch import launch
from core.models.spec import ModelSpec
from core.models.target import TargetChoice, find_class
from core.storage.uploads import list_uploads, store_upload

from ..clip_picker import COPIES, choose_clip, is_offered
from ..memory import memorize
from ..model_picker import bring_model, choose_model
from ..owner import current_owner
from ..recognizer_picker import choose_kind
from .choices import OPENED, choose_stretch, target_choices
from .running import explain_when_ready

_SCRIPT = "pages/explain.py"


def open_results(
    clip: Clip, results: Sequence[Explanation], truth: Sequence[Region] = (), *, recorded: bool
) -> None:
    """Open the Explain page on the first of `results`, with the others as overlays.

    They are stored as the user's own results, or as copies of bundled ones if they are `recorded`.
    """
    owner = current_owner()
    folder = recorded_copies_folder(owner) if recorded else EXPLANATIONS.folder_of(owner)
    for result in reversed(results):
        EXPLANATIONS.save(result, folder / f"{result.key}.json")
    if truth:
        spans = (f"{_plain(region.start)}-{_plain(region.end)}" for region in truth)
        memorize(f"explain.truth.{clip.digest}.typed", ", ".join(spans))
    _show(upload_of(clip), results)


def open_stored(result: Explanation) -> None:
    """Open a stored result on the Explain page. It holds no audio, so its clip has to be found first."""
    owner = current_owner()
    # Results from earlier releases do not name their file, but their jobs do.
    asked = (job.request.get("clip") for job in list_jobs(owner, "explain"))
    places = [*(demo.audio for demo in DEMOS), *list_uploads(owner), *map(Path, filter(None, asked))]
    namesakes = [path for path in places if path.stem == Path(result.clip_name).stem]
    found = _find([Path(result.clip_path or ""), *namesakes], result.clip_digest, result.stretch)
    if found is None:
        raise EarmarkError(
            f"{result.clip_name} has been moved or changed. Upload it on the Explain page to see this."
        )
    _show(found if is_offered(found) else upload_of(load_audio(found)), [result])


def explain_now(
    audio: Clip | Path,
    model: ModelSpec,
    target: str,
    threshold: float | None = None,
    *,
    stretch: Region | None = None,
    made_from: Path | None = None,
) -> None:
    """Open the Explain page, which starts explaining this target as soon as the model has loaded."""
    choice = TargetChoice(
        find_class(model.labels, target) if model.labels else int(target), threshold=threshold
    )
    if isinstance(audio, Path) and not is_offered(audio):
        audio, stretch = load_audio(audio, stretch), None
    digest = _choose(
        audio if isinstance(audio, Path) else upload_of(audio), stretch, model, choice, made_from
    )
    memorize("explain.method", AUTO)
    explain_when_ready(digest)
    st.switch_page(_SCRIPT)


def open_demo(demo: Demo) -> None:
    choose_clip(demo.audio)
    choose_kind(is_recognizer=False)
    choose_model(demo.model if launch().models else None)
    st.switch_page(_SCRIPT)


def choose_settings(result: Explanation) -> None:
    """Set the page's controls so that a result of the clip on show comes up."""
    memorize(OPENED, result.curve_key)
    memorize("explain.method", result.settings.method)
    memorize("explain.frequency", result.settings.frequency)
    if result.settings.fill in FILLS:
        memorize("explain.fill", result.settings.fill)


def _show(path: Path, results: Sequence[Explanation]) -> None:
    first, *others = results
    _choose(path, first.stretch, first.model, first.choice)
    if others:
        memorize(f"explain.overlays.{first.clip_digest}", [each.curve_key for each in others])
    choose_settings(first)
    st.switch_page(_SCRIPT)


def _choose(
    path: Path, stretch: Region | None, model: ModelSpec, target: TargetChoice, made_from: Path | None = None
) -> str:
    """Make the page's choices, and return the recording's digest."""
    digest = recording_at(path).digest
    choose_clip(path, made_from)
    choose_kind(is_recognizer=False)
    choose_stretch(digest, stretch)
    bring_model(model)
    for key, value in target_choices(digest, model, target).items():
        memorize(key, value)
    return digest


def upload_of(clip: Clip) -> Path:
    """A copy of the clip among the owner's uploads, which is made if there is none yet."""
    owner, name = current_owner(), f"{Path(clip.name).stem}.wav"
    if found := _find((path for path in list_uploads(owner, COPIES) if path.name == name), clip.digest):
        return found
    sound = encode_audio(clip.samples, clip.rate, subtype="FLOAT")  # anything less would change its digest
    return store_upload(owner, COPIES, name, sound)


def _find(paths: Iterable[Path], digest: str, stretch: Region | None = None) -> Path | None:
    for path in paths:
        with suppress(EarmarkError):
            if load_audio(path, stretch).digest == digest:
                return path
    return None


def _plain(seconds: float) -> str:
    return f"{seconds:.7f}".rstrip("0").rstrip(".")
