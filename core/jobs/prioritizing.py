"""The Prioritize page's slow work, as a worker does it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..corpora.recordings import match_recordings
from ..errors import EarmarkError
from ..models.recognizer import load_recognizer
from ..prioritize.auto import fit_risk_model
from ..prioritize.inputs import load_results, load_texts
from ..prioritize.plan import Scores, not_yet_recorded, score_sentences, training_on
from ..prioritize.transcribing import transcribe
from ..report.script import results_csv
from ..storage.files import read_bytes, write_atomic
from .job import Reporter

_SCORES = "scores.v1.safetensors"


def run_scoring(request: dict[str, Any], reporter: Reporter) -> dict[str, Any]:
    """Scores what is left of `texts` after `results`, by `method`. `load_scores` reads the outcome."""
    reporter.progress("Reading the sentences", 0, 1)
    texts = load_texts(request["texts"])
    results = load_results(request["results"], texts)
    left = texts if request["keep_recorded"] else not_yet_recorded(texts, results)
    training = training_on(results, request["normalizer"], request["seed"], reporter.progress)
    scores = score_sentences(left, request["method"], training, fit_risk_model(training))
    arrays = {name: values for name, values in asdict(scores).items() if values is not None}
    write_atomic(reporter.folder / _SCORES, save(arrays))
    return {}


def load_scores(folder: Path) -> Scores:
    try:
        return Scores(**load(read_bytes(folder / _SCORES)))
    except SafetensorError as error:
        raise EarmarkError(f"The saved ranking in {folder} is damaged. Delete that folder.") from error


def run_transcription(request: dict[str, Any], reporter: Reporter) -> dict[str, Any]:
    """Runs `model` over `recordings`, which are named by the ids of `texts`."""
    files = [(Path(file), request["speaker"]) for file in request["recordings"]]
    recordings = match_recordings(files, load_texts(request["texts"]))
    reporter.progress("Loading the recognizer", 0, 1)
    results = transcribe(recordings, load_recognizer(request["model"]), progress=reporter.progress)
    path = reporter.folder / f"{Path(request['model']).name.replace(':', '-')}.csv"
    write_atomic(path, results_csv(results))
    return {"path": str(path), "notes": list(results.notes)}
