"""The conditions of a stress test: which edits it tries, at which levels, and how a user names them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..ask.answer import Change
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.local import audio_files
from ..corpora.sounds import content_of
from ..edits.effects import EDITS, Edit, Effect, own_noise
from ..errors import EarmarkError
from ..models.python_file import load_python_model
from ..models.sources import is_python_source, locate
from ..storage.files import digest_of

# A stored request names its edits. One that runs in its caller's process may hold them.
if TYPE_CHECKING:
    Named = str | Edit
else:
    Named = str

MOST_CONDITIONS = 200
_MOST_NOISES, _NOISE_SECONDS = 50, 60
# The harshest levels at which a stronger recognizer still understood other recordings, and one milder.
_SPEECH_LEVELS = {
    "noise": (15, 10),
    "reverb": (0.6, 1),
    "phone": (7000, 3400),
    "codec": (8, 6),
    "clipping": (12, 20),
    "speed": (35, 50),
}
SPEECH_EDITS = {name: EDITS[name].at(levels) for name, levels in _SPEECH_LEVELS.items()}


@dataclass(frozen=True)
class Condition:
    """One `edit` at one `level`, which `about` puts in words.

    `step` counts from 1 at the mildest level of its direction, and `neutral` and `unit` are the edit's.
    `is_own` marks a user's Python edit, which a stored result cannot apply again.
    """

    edit: str
    level: float
    about: str
    unit: str = ""
    step: int = 1
    neutral: float | None = None
    is_own: bool = False

    @property
    def identity(self) -> tuple[str, float, bool]:
        return self.edit, self.level, self.is_own

    @property
    def direction(self) -> tuple[str, bool]:
        return self.edit, self.neutral is not None and self.level < self.neutral


@dataclass(frozen=True)
class Sweep:
    """Edits that are ready to apply, by name. `own` are those that came from the user's Python.

    `noise` says where the user's noise is, if there is any, and `noise_digest` names its sound.
    """

    edits: Mapping[str, Edit]
    own: frozenset[str] = frozenset()
    noise: tuple[str, ...] = ()
    noise_digest: str = ""

    @cached_property
    def conditions(self) -> list[Condition]:
        return [
            Condition(name, level, edit.describe(level), edit.unit, step, edit.neutral, name in self.own)
            for name, edit in self.edits.items()
            for levels in edit.directions
            for step, level in enumerate(levels, 1)
        ]

    def change(self, clip: Clip, condition: Condition, seed: int) -> Change:
        """The condition as the asker takes it, for a clip at the model's rate."""
        edit = self.edits[condition.edit]
        if _is_built_in(edit):
            return Effect(edit.name, condition.level, seed)
        try:
            return _Made(edit(clip, condition.level, seed))
        except EarmarkError:
            raise
        except Exception as error:
            raise EarmarkError(
                f"The edit “{edit.name}” failed on {clip.name} with {type(error).__name__}: {error}"
            ) from error


@dataclass(frozen=True)
class _Made:
    """A user's edit or noise, already applied. It may not pickle, and only its sound shows if it changed."""

    edited: Clip

    @property
    def key(self) -> str:
        return f"made {self.edited.digest}"

    def render(self, clip: Clip) -> Clip:
        return self.edited


@dataclass(frozen=True)
class EditChoice:
    """The edits asked for, such as `gain`, `gain=-6,6` or `mine.py:muffle`, or with no `names` the usual.

    `noise` names recordings, or folders of them, that take the place of pink noise.
    """

    names: tuple[Named, ...] = ()
    noise: tuple[str, ...] = ()

    def resolve(self, usual: Mapping[str, Edit] = EDITS) -> Sweep:
        """Make the edits ready. `usual` are those to try by default, with the levels that they then have."""
        edits: dict[str, Edit] = {} if self.names else dict(usual)
        own = set()
        for named in self.names:
            edit = named if isinstance(named, Edit) else _edit_named(named, {**EDITS, **usual})
            if (earlier := edits.get(edit.name)) and earlier.change is not edit.change:
                raise EarmarkError(f"Two different edits are named “{edit.name}”. Rename yours.")
            if not _is_built_in(edit):
                own.add(edit.name)
            # One level alone does not say which way an edit's levels run.
            ordered = edit if edit.name in own else EDITS[edit.name]
            edits[edit.name] = ordered.at([*earlier.levels, *edit.levels]) if earlier else edit
        if noises := _noises(self.noise) if self.noise else []:
            levels = edits.get("noise", usual["noise"]).levels
            edits["noise"] = own_noise(noises).at(levels)
        if sum(len(edit.levels) for edit in edits.values()) > MOST_CONDITIONS:
            raise EarmarkError(f"There are more than the limit of {MOST_CONDITIONS} conditions. Name fewer.")
        return Sweep(edits, frozenset(own), self.noise, _digest(noises) if noises else "")

    def or_those_of(self, conditions: Sequence[Condition], noise: Sequence[str]) -> "EditChoice":
        """This choice if it names edits, and otherwise a baseline's. A stored file never makes Python run."""
        if self.names:
            has_noise = any(str(name).partition("=")[0] == "noise" for name in self.names)
            return replace(self, noise=self.noise or tuple(noise) * has_noise)
        if own := next((each.edit for each in conditions if each.is_own), None):
            raise EarmarkError(
                f"The baseline has the Python edit “{own}”, which only a command can name (--edit)."
            )
        return EditChoice(tuple(f"{c.edit}={c.level!r}" for c in conditions), self.noise or tuple(noise))


def edited_again(clip: Clip, condition: Condition, noise: Sequence[str], digest: str, seed: int) -> Clip:
    """Applies a stored test's built-in edit again, which gives the very audio that its model heard."""
    if condition.is_own:
        raise EarmarkError(
            f"“{condition.edit}” is a Python edit, which only the command can run. The test in the "
            "workspace keeps the sound of its first few failures, and a baseline keeps none."
        )
    if not (noise and condition.edit == "noise"):
        return Effect(condition.edit, condition.level, seed).render(clip)
    if not all(Path(each).exists() for each in noise):
        raise EarmarkError("The noise files have been moved or deleted since the test.")
    # A test of version 1 kept no digest, and took its noises in the order of their names.
    noises = _noises(noise, by_sound=bool(digest))
    if digest and digest != _digest(noises):
        raise EarmarkError("The noise files have changed since the test, so it cannot be played as heard.")
    return own_noise(noises)(clip, condition.level, seed)


def _is_built_in(edit: Edit) -> bool:
    return edit.name in EDITS and edit.change is EDITS[edit.name].change


def _digest(noises: Sequence[Clip]) -> str:
    return digest_of(sorted(each.digest for each in noises))


def _edit_named(text: str, known: Mapping[str, Edit]) -> Edit:
    name, sign, levels = (text, "", "") if "=" not in text else text.rpartition("=")
    if is_python_source(name):
        if name.lower().endswith(".py"):
            raise EarmarkError(f"Name the edit inside the file too, as in {name}:muffle.")
        # By its fields, since the file may have imported Edit from `earmark.core` while this is `core`.
        found, _ = load_python_model(locate(name), lambda watched: watched)
        if not hasattr(found, "levels"):
            raise EarmarkError(f"{name} is not an Edit. Wrap the function: Edit(name, function, levels).")
        edit = Edit(**{each.name: getattr(found, each.name) for each in fields(Edit)})
    elif (key := name.strip().lower()) in known:
        edit = known[key]
    else:
        raise EarmarkError(
            f"There is no edit {name!r}. Name one of {', '.join(EDITS)}, or your own as mine.py:name."
        )
    try:
        return edit.at([float(each) for each in levels.replace("−", "-").split(",")]) if sign else edit
    except ValueError as error:
        raise EarmarkError(f"Give levels as numbers with commas, as in gain=-12,12, not {text!r}.") from error


def _noises(places: Sequence[str], *, by_sound: bool = True) -> list[Clip]:
    """The noise recordings, chosen and ordered by their sound, so that renaming them changes nothing."""
    paths = [
        file for place in map(Path, places) for file in (audio_files(place) if place.is_dir() else [place])
    ]
    if not paths:
        raise EarmarkError(f"{places[0]} holds no audio to use as noise.")
    spread = (sorted(paths, key=content_of) if by_sound else paths)[:: -(-len(paths) // _MOST_NOISES)]
    noises = [
        replace(each, samples=each.between(0, _NOISE_SECONDS).copy()) for each in map(load_audio, spread)
    ]
    return sorted(noises, key=lambda each: each.digest) if by_sound else noises
