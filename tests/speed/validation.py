"""Clips of the five tasks that are not in the benchmark. `auto` was designed on these."""

import numpy as np

from core.api import Clip, Region, load_model
from core.audio.labels import read_labels
from core.benchmark.mixing import DISTRACTOR, Mixer, render
from core.benchmark.plan import Plan
from core.benchmark.scoring import LabelledClip
from core.benchmark.selection import build
from core.benchmark.tasks import drums, soundscapes
from core.corpora.local import RATE, Corpora
from core.models.target import target_of
from core.progress import no_progress
from tests.asking import logits_of

TASKS = ("drums", "keyword", "speech", "music", "dog")
HELD_BACK = 19


def model_of(task, shelf):
    return build(Plan(task), shelf, no_progress).model


def validation_subjects(task, corpora):
    subjects = _answered_rightly(task, corpora)
    return iter(list(subjects)[:-HELD_BACK]) if task == "keyword" else subjects


def held_back_keywords(corpora):
    """The corpus has too few short sentences to draw new ones, so these are kept from validation."""
    return list(_answered_rightly("keyword", corpora))[-HELD_BACK:]


def _answered_rightly(task, corpora):
    make = {"drums": _drums, "keyword": _keyword}.get(task, _soundscapes)
    for subject in make(task, Corpora([corpora])):
        if subject.target.says(logits_of(subject.model, subject.clip)):
            yield subject


def _drums(task, shelf):
    """New sequences of the training hits."""
    model, hits = model_of(task, shelf), drums.split_hits(drums._recorded("drums", shelf))["validation"]
    for number in range(13):
        case = drums._case(hits, number, 0)
        ((_, truth),) = case.truths.items()
        yield _labelled(render(case.parts, shelf), model, len(truth), truth)


def _keyword(task, shelf):
    """4 s around the word, from sentences too long for the benchmark."""
    model, rng = load_model("keyword"), np.random.default_rng(0)
    times = read_labels(shelf.folders("librispeech")[0] / "little.tsv")
    for name, regions in times.recordings.items():
        if (clip := shelf.sound("librispeech", name)).seconds > 6:
            start = float(np.clip(regions[0].start - rng.uniform(0.3, 3.3), 0, clip.seconds - 4.2))
            truth = [
                Region(each.start - start, each.end - start) for each in regions if each.end - start < 4.2
            ]
            yield _labelled(Clip(clip.samples[int(start * RATE) :][: 4 * RATE], RATE), model, 1, truth)


def _soundscapes(task, shelf):
    model, mixer = load_model("soundscape"), Mixer(soundscapes._pools("validation", shelf), shelf)
    for number in range(24):
        parts, regions = mixer.mix([*soundscapes.LABELS, DISTRACTOR], np.random.default_rng([77, number]))
        truth = [region for region in regions if region.label == task]
        yield _labelled(render(parts, shelf), model, soundscapes.LABELS.index(task), truth)


def _labelled(clip, model, index, truth):
    return LabelledClip(clip, model, target_of(model.spec, len(model.labels), index), truth)
