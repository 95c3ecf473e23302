"""`explain`, and its results as a notebook needs them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..audio.clip import Clip
from ..audio.regions import Region
from ..corpora.clip_reader import is_one_clip, read_clips
from ..errors import EarmarkError
from ..explain import batch, explanation
from ..explain.events import Event
from ..explain.request import ExplainRequest, clip_of, unchanged
from ..explain.settings import Settings
from ..explain.versions import event_versions
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..models.target import TargetChoice
from ..progress import Progress, no_progress
from ..report.explanation.exports import BATCH_EXPORTS
from ..report.explanation.view import View, scored_view
from ..report.explanation.words import headline
from ..requests import Context
from ..storage.exports import save_as
from .shown import Shown


class Explanation(explanation.Explanation, Shown):
    __doc__ = explanation.Explanation.__doc__

    # What made it, while that is at hand: the clip gives the sound, and the model scores a `share`.
    _request: ExplainRequest | None = None
    _format = explanation.EXPLANATIONS

    def lifted(self, event: Event | None = None) -> tuple[Clip, Clip]:
        """One of the `events` by itself, and the clip without it, just as the model scored them.

        By default, it is all the events in favour together.
        """
        view = self._view()
        if event is not None and event not in self.events:
            raise EarmarkError("That event is not one of this explanation's.")
        if not (versions := event_versions(self, event, "") if event else view.versions[1:]):
            raise EarmarkError(f"Nothing in {self.clip_name} stands out, so there is no sound to lift.")
        alone, rest = (each.masked.render(view.clip) for each in versions)
        return alone, rest

    def _headline(self) -> str:
        return headline(self)

    def _view(self, share: float | None = None, truth: Sequence[Region] = ()) -> View:
        if self._request:
            unchanged(self._request.clip(), self)
            return scored_view(replace(self._request, target=self.choice), self, truth=truth, share=share)
        clip = unchanged(clip_of(Path(self.clip_path), self.stretch) if self.clip_path else None, self)
        return View.of(clip, self, truth=truth, share=share)  # a stored file never loads a model

    def __getstate__(self) -> dict[str, Any]:
        """The state without the loaded model, which may not pickle."""
        return {name: value for name, value in vars(self).items() if name != "_request"}


class Explanations(batch.Batch):
    __doc__ = batch.Batch.__doc__

    results: tuple[Explanation, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.results)

    def __getitem__(self, index: int) -> Explanation:
        return self.results[index]

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write `to_frame` to `.csv`, every result to `.json`, or every event to `.selections.txt`."""
        save_as(path, BATCH_EXPORTS, self, overwrite=overwrite)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=30, na_rep="", float_format="{:.3g}".format)


def explain(
    audio: Any,
    model: str | Path | Classifier | Callable[..., Any] | None = None,
    *,
    target: str | int | None = None,
    against: str | int | None = None,
    threshold: float | None = None,
    frequency: bool = False,
    recognizer: str | Path | Callable[..., Any] | None = None,
    word: str | int | None = None,
    text: str | None = None,
    language: str | None = None,
    rate: int | None = None,
    stretch: Region | tuple[float, float] | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Any:
    """Find the moments of a clip that made a model say what it did, or a recognizer write a word.

    Parameters
    ----------
    audio : str, Path, Clip, array, list or DataFrame
        One clip: a file, a `Clip`, or mono samples within ±1. Or many: a folder, a list of clips, or a
        table's file or a DataFrame with a column such as `path`, `file_name` or `audio`.
    model : str, Path, callable or loaded model
        Anything that `load_model` takes or gives.
    target : str or int, optional
        The class or output to explain, by its name, a unique part of that, or its number. By default, the
        model's top class for each clip.
    against : str or int, optional
        A rival class, to ask why the model says the target and not that.
    threshold : float, optional
        The probability at which a detector fires. By default, 0.5.
    frequency : bool, optional
        Also find which sound mattered. Each event gets its band, and `lifted` gives the sound.
    recognizer : str, Path or callable, optional
        A speech recognizer, as `transcribe` takes it, in place of `model`. The result is a `WordExplanation`.
    word : str or int, optional
        The word of one clip to explain: one that was written or said, "the#2" for a repeat, or a position.
    text, language : str, optional
        What was really said, to explain an error, and the code of its language.
    rate : int, optional
        The sample rate of an array, in Hz.
    stretch : Region or (start, end), optional
        Explain only this part of one recording, such as a detection's `best` window.
    progress : callable, optional
        Called with (stage, done, total).
    **settings
        `method`, `fill`, `queries`, `segment_seconds`, `p`, `d`, `noise_std`, `crops` and `seed`, as for the
        command.

    Returns
    -------
    Explanation or Explanations
        The first for one clip, and the second for many. Of many, one that fails does not stop the rest.
    """
    chosen, choice = Settings(frequency=frequency, **settings), TargetChoice(target, against, threshold)
    found, is_many = read_clips(audio, "unused", rate=rate), not is_one_clip(audio, rate)
    clips = list(map(found.audio, found.clips))
    context = Context(progress=progress)
    stretch = stretch if stretch is None or isinstance(stretch, Region) else Region(*stretch)
    if recognizer is not None or word is not None:
        from ..explain.spoken.request import WordRequest
        from ..text.normalize import normalizer_for
        from .words import WordExplanation

        is_plain = (chosen, choice) == (Settings(seed=chosen.seed), TargetChoice())
        if is_many or not is_plain or (model is None) == (recognizer is None):
            raise EarmarkError("A word takes one clip and one recognizer, and no target or setting but seed.")
        asked: Any = model if recognizer is None else recognizer
        named = str(asked) if isinstance(asked, Path) else asked
        about = WordRequest(clips[0], named, word, text, normalizer_for(language), stretch, chosen.seed)
        return WordExplanation._of(about.run(context), _clip=about.clip())
    if model is None or text is not None or language is not None:
        raise EarmarkError("Name a model, or a recognizer and a word. Only those take a text or a language.")
    if is_many and stretch:
        raise EarmarkError("A stretch is part of one recording, so it cannot be given with many.")
    classifier = model if isinstance(model, Classifier) else load_model(model)
    request = ExplainRequest(clips[0], classifier, chosen, choice, stretch)
    if not is_many:
        return Explanation._of(request.run(context), _request=request)
    done = batch.BatchRequest(clips, classifier, chosen, choice).run(context)
    held = {each.digest: each for each in clips if isinstance(each, Clip)}
    audios = (Path(each.clip_path) if each.clip_path else held[each.clip_digest] for each in done.results)
    results = (
        Explanation._of(each, _request=replace(request, audio=audio))
        for each, audio in zip(done.results, audios, strict=True)
    )
    unusable = (batch.Failure(*each) for each in found.skipped.items())
    return Explanations(tuple(results), (*unusable, *done.failed))
