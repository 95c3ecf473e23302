"""Speech recognition from Python: error rates, transcripts, rankings, studies and fine-tuning."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from ..audio.clip import Clip
from ..corpora.sentences import Blank
from ..errors import EarmarkError
from ..models.recognizer import DEFAULT_RECOGNIZER
from ..prioritize import ranking
from ..prioritize.plan import Choices, Cost, parse_budget
from ..prioritize.study import result as studies
from ..prioritize.study.design import QUICK_METHODS, StudySettings
from ..prioritize.study.run import StudyRequest
from ..progress import Progress, no_progress
from ..recognition import sources
from ..recognition.sources import Source
from ..recognition.transcribing import TranscribeRequest
from ..recognition.wer import WER_REPORTS, WerReport, WerRequest
from ..repair import result as repairs
from ..repair.finetune import FinetuneRequest
from ..report import repair_text, speech_exports, study_text, wer_text
from ..report.script import results_table, table_csv
from ..requests import Context
from ..storage.exports import Exports, save_as
from ..text.normalize import normalizer_for
from ..training.schedule import Schedule

Table: TypeAlias = str | Path | pd.DataFrame
_ROWS_SHOWN = 20


class _Result:
    """What all these results share. `_exports` are the kinds of file that one can be saved as."""

    _exports: ClassVar[Exports[Any]]
    title: str

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a file, of the kind that the suffix of `path` names."""
        save_as(path, self._exports, self, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.title}>"

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self._summary()))
        return f"<p>{lines}</p>{self.to_frame().to_html(index=False, max_rows=_ROWS_SHOWN)}"

    def _summary(self) -> Iterable[str]:
        return [self.title]


@dataclass(frozen=True, eq=False, repr=False)
class WerResult(_Result, WerReport):
    """Error rates, as fractions, pooled over all readings. It saves as .csv (the readings) or .json.

    Attributes
    ----------
    wer, cer : float
        Word and character error rates, after the normalizer.
    raw_wer : float
        The word error rate with case and punctuation counted.
    counts
        `words`, `substitutions`, `deletions` and `insertions`.
    missed_words, confusions : DataFrame
        The hundred most frequent of each.
    groups : DataFrame
        With `by`: each group's `wer`, and its 95% interval from `low` to `high`.
    comparison
        With `against`: `first_wer`, `second_wer`, and their `difference`, from `low` to `high`.
    warnings : tuple of str
    """

    _readings: pd.DataFrame = field(default_factory=pd.DataFrame)
    _exports: ClassVar[Exports[Any]] = {
        ".csv": lambda result: table_csv(result.to_frame()),
        ".json": lambda result: WER_REPORTS.encode(result, _readings=None),
    }

    def to_frame(self) -> pd.DataFrame:
        """A row for each reading, with its `reference`, `hypothesis`, word `errors` and `words`."""
        return self._readings.copy()

    def _summary(self) -> Iterable[str]:
        return [*wer_text.summary(self), *self.warnings]


class Transcripts(_Result, sources.Transcripts):
    """What a recognizer heard. `wer`, `rank` and `study` take it as results. It saves as .csv or .json.

    Attributes
    ----------
    hypotheses : list of str
        In the order of the recordings, less any that could not be read.
    notes : tuple of str
        What was left out, and why.
    """

    _exports: ClassVar[Exports[Any]] = speech_exports.TRANSCRIPT_EXPORTS

    @property
    def hypotheses(self) -> list[str]:
        return self.rows["hypothesis"].tolist()

    def to_frame(self) -> pd.DataFrame:
        """A row for each recording: `id`, `duration`, `hypothesis` and, where known, `reference`."""
        return results_table(self.results)

    def _summary(self) -> Iterable[str]:
        return [self.title, *self.notes]


class Ranking(_Result, ranking.Ranking):
    """A recording script, best sentence first. It saves as .csv, .txt or .jsonl (a NeMo manifest).

    Attributes
    ----------
    minutes : float
        Its studio time.
    expected_errors, expected_at_random : float
        The word errors expected from it, and from as much time spent on random sentences.
    warnings : tuple of str
    """

    _exports: ClassVar[Exports[Any]] = speech_exports.RANKING_EXPORTS

    def to_frame(self) -> pd.DataFrame:
        """A row for each sentence: `id`, `text`, `score`, `expected_errors`, `duration` and `purpose`."""
        return self.rows.astype({"purpose": str})

    def _summary(self) -> Iterable[str]:
        expect = f"{self.expected_errors:,.0f} word errors, against {self.expected_at_random:,.0f} at random"
        return [self.title, f"Expect {expect}.", *self.warnings]


class Study(_Result, studies.Study):
    """Ranking methods compared on recorded results. It saves as .csv (every run) or .json.

    Attributes
    ----------
    tables : DataFrame
        Each table's size and error rates.
    notes : tuple of str
    """

    _exports: ClassVar[Exports[Any]] = speech_exports.STUDY_EXPORTS

    def to_frame(self) -> pd.DataFrame:
        """A row for each `table`, `method`, `budget` and `split`: its `wer`, and its `lift` over random's."""
        return self.results.copy()

    def standings(self) -> pd.DataFrame:
        """A row for each `method`, best first: its mean `lift` in WER, from `low` to `high` at 95%."""
        return studies.standings(self)

    def _summary(self) -> Iterable[str]:
        return [*study_text.verdict(self), *self.notes]


class Repair(_Result, repairs.Repair):
    """A fine-tuned recognizer, and how it did on held-out recordings. It saves as .csv, .json or .html.

    Attributes
    ----------
    folder : str
        The tuned model, which `transcribe` takes.
    wer, cer
        Each has `before` and `after`, and the 95% interval of their difference, from `low` to `high`.
    notes : list of str
    """

    _exports: ClassVar[Exports[Any]] = {
        ".csv": lambda repair: table_csv(repair.to_frame()),
        ".json": repairs.REPAIRS.encode,
        ".html": repair_text.repair_html,
    }

    def to_frame(self) -> pd.DataFrame:
        """A row for each test recording: its `text`, and what was heard `before` and `after`."""
        return pd.DataFrame(self.test)

    def _summary(self) -> Iterable[str]:
        return [repair_text.headline(self), *repair_text.support(self), *self.notes]


Results: TypeAlias = Table | Transcripts


def wer(
    references: Results | Iterable[str],
    hypotheses: str | Iterable[str] | Transcripts | None = None,
    *,
    by: str | None = None,
    against: Results | None = None,
    language: str | None = None,
    normalizer: str = "english",
    columns: Mapping[str, str] | None = None,
    blank: Blank | None = None,
    seed: int = 0,
) -> WerResult:
    """The word error rate of a recognizer, and what it misheard.

    Parameters
    ----------
    references : list of str, or a table
        What was said. With no `hypotheses`, a table of both: a path, a DataFrame or `Transcripts`.
    hypotheses : list of str, optional
        What was heard, in the same order. Two plain strings are one pair.
    by : str, optional
        A column of the table to break the rate down by, such as "speaker".
    against : table, optional
        A second recognizer's results for the same recordings.
    language : str, optional
        A code such as "de". Its rules take the place of the English ones.
    normalizer : {"english", "basic", "none"}
        Applied to both sides before words are compared.
    columns : dict, optional
        The table's names for "text", "hypothesis", "id" or "speaker", if they are unusual.
    blank : {"missed", "unrecorded"}, optional
        What a blank hypothesis means. A script, or a table with many, is refused without it.
    seed : int
        Of the bootstrap intervals.
    """
    if hypotheses is None:
        table = _table(references, "the results", columns, blank)
    else:
        heard = _cells(hypotheses.hypotheses if isinstance(hypotheses, Transcripts) else hypotheses)
        if len(said := _cells(references)) != len(heard):
            raise EarmarkError(f"There are {len(said):,} references, but {len(heard):,} hypotheses.")
        table = Source("the results", cells={"reference": said, "hypothesis": heard}, blank=blank or "missed")
    second = None if against is None else _table(against, "the other results", columns, blank)
    request = WerRequest(table, by, second, normalizer_for(language, normalizer), seed)
    analysis, other = request.read()
    report, (errors, words) = request.report(analysis, other), analysis.counts.T
    return WerResult(
        **vars(report), _readings=results_table(analysis.results).assign(errors=errors, words=words)
    )


def transcribe(
    audio: Table | np.ndarray | Clip | Sequence[str | Path] | Sequence[np.ndarray | Clip],
    model: str | Path | Callable[[np.ndarray], str] = DEFAULT_RECOGNIZER,
    *,
    texts: Table | None = None,
    rate: int | None = None,
    language: str | None = None,
    columns: Mapping[str, str] | None = None,
    refresh: bool = False,
    progress: Progress = no_progress,
) -> Transcripts:
    """Run a speech recognizer over recordings.

    Parameters
    ----------
    audio : path, DataFrame, array, Clip, or a list of paths, arrays or Clips
        A path may be a file, a folder, a corpus, or a table with an audio column. Arrays are mono samples.
    model : str or callable
        A transformers CTC or Whisper model, by name or folder; "quartznet"; "mine.py:function"; or a function
        from 16 kHz float32 samples to text, whose transcripts are not cached.
    texts : table, optional
        The sentences of files that are named by their ids.
    rate : int
        The sample rate of arrays, in Hz.
    language : str, optional
        The language of the speech, for Whisper or MMS. By default, the model's own, or English.
    columns : dict, optional
        A table's names for "text", "id" or "audio", if they are unusual.
    refresh : bool
        Ignore cached transcripts.
    progress : callable, optional
        Called with (stage, done, total).
    """
    recordings: Source | tuple[str, ...] | tuple[Clip, ...]
    if isinstance(audio, str | Path | pd.DataFrame):
        recordings = _table(audio, "the recordings", columns)
    else:
        items = [audio] if isinstance(audio, np.ndarray | Clip) else list(audio)
        paths = tuple(str(Path(each).absolute()) for each in items if isinstance(each, str | Path))
        recordings = (
            paths
            if len(paths) == len(items)
            else tuple(_clip(each, rate, at) for at, each in enumerate(items))
        )
    script = None if texts is None else _table(texts, "the sentences", columns)
    recognizer = model if callable(model) else str(model)
    request = TranscribeRequest(recordings, script, recognizer, language=language, refresh=refresh)
    return Transcripts(**vars(request.run(Context(progress=progress))))


def rank(
    texts: Table | Iterable[str],
    results: Results | Sequence[Results] | Sequence[tuple[str, str]] | None = None,
    *,
    method: str = "auto",
    budget: int | str | None = None,
    overhead: float = 0.0,
    speakers: int = 1,
    varied: bool = False,
    control: int = 0,
    pin: Iterable[str] = (),
    exclude: Iterable[str] = (),
    keep_recorded: bool = False,
    blank: Blank | None = None,
    language: str | None = None,
    normalizer: str = "english",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Ranking:
    """Order sentences so that the first ones recorded reveal the most recognition errors.

    Parameters
    ----------
    texts : list of str, or a table
        The candidates. A list's ids are "1", "2" and so on.
    results : table, list of tables, or list of (reference, hypothesis), optional
        What your recognizer made of the sentences recorded so far.
    method : str
        "auto", or another of the methods that `earmark rank` takes.
    budget : int or str, optional
        Sentences (200) or studio time ("30min"). Without one, every sentence is ranked.
    overhead : float
        Studio seconds for each sentence, besides speech.
    speakers : int
        How many people read the whole script, within the one budget.
    varied : bool
        Avoid repeating hard words and sentences.
    control : int
        Random sentences to include, for a fair error rate.
    pin, exclude : list of str
        Ids to put first, and to leave out.
    keep_recorded : bool
        Also rank sentences that already have a result.
    blank, language, normalizer, seed, progress
        As in `wer` and `transcribe`.
    """
    is_table = isinstance(texts, str | Path | pd.DataFrame)
    offered = (
        _table(texts, "the sentences") if is_table else Source("the sentences", cells={"text": _cells(texts)})
    )
    scoring = ranking.ScoreRequest(
        offered, _tables(results, blank), method, normalizer_for(language, normalizer), keep_recorded, seed
    )
    limit = None if budget is None else parse_budget(str(budget))
    choices = Choices(
        limit, Cost(overhead, speakers), tuple(_cells(pin)), tuple(_cells(exclude)), control, seed
    )
    return Ranking(**vars(ranking.RankRequest(scoring, choices, varied).run(Context(progress=progress))))


def study(
    results: Results | Sequence[Results],
    *,
    methods: Sequence[str] = QUICK_METHODS,
    budgets: Sequence[int] = StudySettings.budgets,
    splits: int = StudySettings.splits,
    by: str | None = None,
    blank: Blank | None = None,
    language: str | None = None,
    normalizer: str = "english",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Study:
    """Replay ranking methods on recorded results, to see whose picks hold the most errors.

    Parameters
    ----------
    results : table, or list of tables
        Each has references and hypotheses, and several hundred rows for a useful answer.
    methods : list of str
        By default, all that train no network, and with "all" every one. Random always runs.
    budgets : list of int
        Each is the duration of so many random sentences.
    splits : int
        How often to draw a new seed set and candidates.
    by : str, optional
        A column, each value of which is studied apart.
    blank, language, normalizer, seed, progress
        As in `wer` and `transcribe`.
    """
    settings = StudySettings(
        _cells(methods), list(budgets), splits, seed, normalizer_for(language, normalizer)
    )
    return Study(**vars(StudyRequest(_tables(results, blank), settings, by).run(Context(progress=progress))))


def finetune(
    recordings: Table,
    model: str | Path = DEFAULT_RECOGNIZER,
    *,
    out: str | Path | None = None,
    texts: Table | None = None,
    selection: Table | Ranking | None = None,
    validation: Table | None = None,
    test: Table | None = None,
    epochs: int = Schedule.epochs,
    learning_rate: float = Schedule.learning_rate,
    batch: int = Schedule.batch,
    language: str | None = None,
    normalizer: str = "english",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Repair:
    """Fine-tune a wav2vec2, HuBERT or WavLM recognizer, and test it on held-out recordings.

    Parameters
    ----------
    recordings : path or DataFrame
        A corpus, a table of audio paths and sentences, or a folder of recordings with `texts`.
    model : str
        By name or folder.
    out : path, optional
        A new folder for the tuned model. By default, one in Earmark's workspace.
    texts : table, optional
        The sentences of files that are named by their ids.
    selection : table or Ranking, optional
        Train only on these sentences.
    validation, test : path or DataFrame, optional
        Recordings that pick the epoch, and to report on. By default, a tenth of the speakers each.
    epochs, learning_rate, batch
        The epoch that does best on the validation set is kept.
    language, normalizer, seed, progress
        As in `wer` and `transcribe`.
    """
    from ..repair.tuning import require_trainable

    require_trainable(str(model))
    given = {"texts": texts, "selection": selection, "validation": validation, "test": test}
    tables: dict[str, Any] = {
        name: _table(each, f"the {name}") for name, each in given.items() if each is not None
    }
    request = FinetuneRequest(
        _table(recordings, "the recordings"),
        str(model),
        **tables,
        schedule=Schedule(epochs, learning_rate, batch=batch),
        out=str(out) if out else None,
        normalizer=normalizer_for(language, normalizer),
        seed=seed,
    )
    repair = request.run(Context(progress=progress))
    return Repair(**{name: getattr(repair, name) for name in repairs.Repair.__dataclass_fields__})


def _table(
    table: Any, name: str, columns: Mapping[str, str] | None = None, blank: Blank | None = None
) -> Source:
    if isinstance(table, str | Path):
        return Source(str(table), dict(columns or {}), blank=blank)
    if not isinstance(frame := table.to_frame() if isinstance(table, _Result) else table, pd.DataFrame):
        raise EarmarkError(f"Give {name} as a path or a DataFrame, not as {type(table).__name__}.")
    frame = frame.reset_index() if frame.index.name and frame.index.name not in frame else frame
    cells = {str(title): _cells(column) for title, column in frame.items()}
    return Source(
        name, dict(columns or {}), cells=cells, blank="missed" if isinstance(table, Transcripts) else blank
    )


def _tables(results: Any, blank: Blank | None) -> tuple[Source, ...]:
    if results is None:
        return ()
    if isinstance(results, Results):
        return (_table(results, "the results", blank=blank),)
    if (items := list(results)) and all(isinstance(each, tuple | list) and len(each) == 2 for each in items):
        return _tables(pd.DataFrame(items, columns=["reference", "hypothesis"]), blank or "missed")
    return tuple(_table(each, f"table {number}", blank=blank) for number, each in enumerate(items, 1))


def _cells(values: Any) -> list[str]:
    """The values as text, with nothing for a missing one. A plain string is one cell."""
    if isinstance(values, Path | pd.DataFrame | _Result):
        raise EarmarkError(f"Expected text or a list of texts, not {type(values).__name__}.")
    cells = pd.Series([values] if isinstance(values, str) else list(values), dtype=object)
    return [str(cell) for cell in cells.mask(cells.isna(), "")]


def _clip(audio: Any, rate: int | None, position: int) -> Clip:
    if isinstance(audio, Clip):
        return audio
    if not isinstance(audio, np.ndarray) or not rate:
        raise EarmarkError("Give paths alone, or arrays of samples with their sample rate, as rate=.")
    return Clip(audio, rate, str(position + 1))
