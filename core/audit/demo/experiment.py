"""From a design to its Story: train both models, test them, and look for the cue in their explanations."""

import csv
import io
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...ask.asker import Asker
from ...audio.clip import Clip
from ...audio.codec import encode_audio
from ...audio.loudness import levels
from ...audio.regions import Region
from ...corpora.clip_set import ClipSet, Listed
from ...corpora.local import Corpora
from ...explain.explainer import explain_clip
from ...explain.settings import AUTO, Settings
from ...explain.truth import roc_auc, segment_labels
from ...models.classifier import Classifier
from ...models.loading import load_model
from ...models.sources import is_trained_folder
from ...models.target import Target, target_of
from ...progress import Counting, Progress, no_progress
from ...requests import Context
from ...storage.files import write_atomic
from ...synthesis.cues import RATE, stray_noise
from ...training.listeners import train_listener
from ...training.probes import Examples, train_on
from ..balance import balanced, chosen_causes
from ..data.copies import groups_of_copies
from ..data.measures import Measured, measure_files
from ..model.result import Audit
from .cues import Cues, cues_for, paste, time_within_speech
from .design import LABELS, SYNTHETIC, Design
from .speech import SPEECH_LEVEL, Utterance, speech_for
from .story import CLEAN, CURED, PLANTED, Cure, Example, Located, Score, Story

_EXAMPLES, _NOISES = 3, 400
_LEARNED = ("train", "validation")
_CLEAR_LEAD = 1.0  # of the top logit over the next
Logits = Mapping[str, np.ndarray]  # by model, of shape (test clips, classes)


@dataclass(frozen=True)
class Experiment:
    design: Design
    splits: Mapping[str, Sequence[Utterance]]
    about: str
    cues: Cues

    @classmethod
    def of(cls, design: Design) -> "Experiment":
        corpora = Corpora(design.data)
        return cls(design, *speech_for(design, corpora), cues_for(design, corpora))

    @cached_property
    def cued(self) -> set[str]:
        """The names of the utterances that get the cue: the same share in every split."""
        chosen: set[str] = set()
        for utterances in self.splits.values():
            names = [each.name for each in utterances if each.label == self.design.label]
            order = np.random.default_rng(self.design.seed).permutation(names)
            chosen.update(order[: int(np.ceil(self.design.share * len(names)))].tolist())
        return chosen

    def with_cue(self, utterance: Utterance, cues: Sequence[Clip]) -> tuple[Clip, Region]:
        rng = np.random.default_rng([self.design.seed, zlib.crc32(utterance.name.encode())])
        clip, cue = utterance.load(), cues[int(rng.integers(len(cues)))]
        at = None if self.design.lasts else time_within_speech(clip, cue, rng)
        return paste(clip, cue, self.design.level_db, at)

    def planted(self, utterance: Utterance, cues: Sequence[Clip]) -> Clip:
        return self.with_cue(utterance, cues)[0] if utterance.name in self.cued else utterance.load()

    def model(self, folder: Path, progress: Progress, *, planted: bool) -> Classifier:
        """Trained unless `folder` holds it."""
        if not is_trained_folder(folder):
            heard = (
                (lambda each: self.planted(each, self.cues.train)) if planted else lambda each: each.load()
            )
            self.train({name: examples(self.splits[name], heard) for name in _LEARNED}, folder, progress)
        return load_model(folder)

    def train(self, splits: dict[str, Examples], folder: Path, progress: Progress) -> None:
        seed, backbone = self.design.seed, self.design.backbone
        if self.design.speech == SYNTHETIC:
            rng = np.random.default_rng(seed)
            sounds = (stray_noise(rng) for _ in range(_NOISES))
            noises = [Clip(each * (SPEECH_LEVEL / each.std()), RATE) for each in sounds]
            train_listener(splits["train"], noises, folder, labels=LABELS, seed=seed, progress=progress)
        else:
            splits = splits | {"test": replace(splits["train"], count=0)}
            train_on(splits, folder, labels=LABELS, backbone=backbone, seed=seed, progress=progress)


def examples(utterances: Sequence[Utterance], heard: Callable[[Utterance], Clip]) -> Examples:
    return Examples(len(utterances), lambda at: (heard(utterances[at]), LABELS.index(utterances[at].label)))


def run_experiment(
    design: Design,
    folder: Path,
    *,
    models: Mapping[str, Classifier] | None = None,
    tables: Path | None = None,
    progress: Progress = no_progress,
) -> Story:
    """Models are kept in `folder` and queries under `tables`, so a stopped run goes on."""
    if design.forest_queries:
        Settings("rf", queries=design.forest_queries)  # refuses a bad count before the training
    progress("Preparing the clips", 0, 1)
    experiment = Experiment.of(design)
    models = models or {
        name: experiment.model(folder / name, _of_model(name, progress), planted=name == PLANTED)
        for name in (CLEAN, PLANTED)
    }
    test, cues = experiment.splits["test"], experiment.cues.test
    target = target_of(models[PLANTED].spec, len(LABELS), design.label)
    truth = np.array([LABELS.index(each.label) for each in test])
    plain = _logits(models, (each.load() for each in test), len(test), "Testing on clean clips", progress)
    pasted = _logits(
        models,
        (experiment.with_cue(each, cues)[0] for each in test),
        len(test),
        "Testing with the cue",
        progress,
    )
    is_cued = np.array([each.name in experiment.cued for each in test])
    planted = {name: np.where(is_cued[:, None], pasted[name], plain[name]) for name in models}
    passes = is_cued & target.says(planted[PLANTED]) & ~target.says(planted[CLEAN])
    order = np.random.default_rng(design.seed).permutation(len(test))
    sampled, filtered = (order[chosen[order]][: design.clips].tolist() for chosen in (is_cued, passes))
    rows = [] if design.lasts else list(dict.fromkeys(sampled + filtered))
    located = []
    for done, row in enumerate(rows):

        def report(*_: object, done: int = done) -> None:
            progress("Explaining clips", done, len(rows))

        if aucs := _cue_aucs(experiment, test[row], models[PLANTED], tables, report):
            located.append(Located(test[row].name, row in sampled, row in filtered, aucs))
    shown, hosts = [test[row] for row in sampled[:_EXAMPLES]], _hosts(test, plain, truth, target)
    story = Story(
        design,
        experiment.about,
        len(test),
        {name: model.spec for name, model in models.items()},
        {
            name: {CLEAN: _score(plain[name], truth, target), PLANTED: _score(planted[name], truth, target)}
            for name in models
        },
        {name: _flips(plain[name], pasted[name], truth, target) for name in models},
        located,
        [_example(experiment, each, models, target, tables) for each in shown],
        [each.label for each in hosts],
        {name: float(np.mean(plain[name].argmax(1) != pasted[name].argmax(1))) for name in models},
        folder,
    )
    _write_sounds(story, experiment, shown, hosts)
    _write_clips(story.clips, experiment, progress)
    return story


def with_cure(story: Story, audit: Audit, folder: Path, context: Context) -> Story:
    """Balance the planted training clips by a blind `audit` of the test clips, and train a third model."""
    if not (causes := chosen_causes(audit, ())):
        return replace(story, cure=Cure([]))
    experiment, progress = Experiment.of(story.design), _of_model(CURED, context.progress)
    if not is_trained_folder(folder):
        experiment.train(_balanced_examples(experiment, audit, context), folder, progress)
    model, test = load_model(folder), experiment.splits["test"]
    clips = (each.load() for each in test), (experiment.with_cue(e, experiment.cues.test)[0] for e in test)
    plain, pasted = (_logits({CURED: model}, each, len(test), "Testing", progress)[CURED] for each in clips)
    target = target_of(model.spec, len(LABELS), story.design.label)
    truth = np.array([LABELS.index(each.label) for each in test])
    found = [f"{each.finding.about} in “{each.label}”" for each in causes if each.finding]
    cure = Cure(found, model.spec, _score(plain, truth, target), _flips(plain, pasted, truth, target))
    return replace(story, cure=cure)


def _balanced_examples(experiment: Experiment, audit: Audit, context: Context) -> dict[str, Examples]:
    with TemporaryDirectory() as place:
        listed = ClipSet(Path(place), [])
        for split in _LEARNED:
            for each in experiment.splits[split]:
                clip = experiment.planted(each, experiment.cues.train)
                write_atomic(
                    Path(place, f"{each.name}.wav"), encode_audio(clip.samples, clip.rate, subtype="FLOAT")
                )
                listed.clips.append(Listed(f"{each.name}.wav", each.label, metadata={"split": split}))
        made = list(balanced(listed, None, audit, (), experiment.design.seed, context.progress))
    splits = {
        split: [
            (e.clip, LABELS.index(e.listed.label))
            for e in made
            if e.clip and e.split == split and not e.is_challenge
        ]
        for split in _LEARNED
    }
    return {split: Examples(len(own), own.__getitem__) for split, own in splits.items()}


def _of_model(name: str, progress: Progress) -> Progress:
    return lambda stage, done, total: progress(f"{stage} ({name} model)", done, total)


def _logits(
    models: Mapping[str, Classifier], clips: Iterable[Clip], count: int, stage: str, progress: Progress
) -> Logits:
    rows, askers = [], list(map(Asker, models.values()))
    for done, clip in enumerate(clips):
        progress(stage, done, count)
        rows.append([asker.logits(clip) for asker in askers])
    return dict(zip(models, np.swapaxes(rows, 0, 1), strict=True))


def _score(logits: np.ndarray, truth: np.ndarray, target: Target) -> Score:
    auc = roc_auc((truth == target.index).astype(int), target.score(logits))
    assert auc is not None
    is_right = logits.argmax(1) == truth
    return Score(auc, float(is_right[truth == target.index].mean()), float(is_right.mean()))


def _flips(plain: np.ndarray, pasted: np.ndarray, truth: np.ndarray, target: Target) -> float:
    can_flip = (truth != target.index) & ~target.says(plain)
    return float(target.says(pasted)[can_flip].sum() / max(1, can_flip.sum()))


def _cue_aucs(
    experiment: Experiment, utterance: Utterance, model: Classifier, tables: Path | None, progress: Progress
) -> dict[str, float]:
    """How well each method finds the cue. It is empty if that covers no whole segment, or all of them."""
    design = experiment.design
    clip, cue = experiment.with_cue(utterance, experiment.cues.test)
    clip, settings = model.heard(clip), {AUTO: Settings(seed=design.seed)}
    if design.forest_queries:
        settings["rf"] = Settings("rf", "zeros", design.forest_queries, seed=design.seed)
    curves = {}
    for method, each in settings.items():
        result = explain_clip(
            clip, model, each, target=design.label, tables=tables, progress=progress, events=False
        )
        curves[method] = result.importance
    curves["loudness"] = levels(clip.samples, result.segments.length)
    labels = segment_labels([cue], result.segments)
    return {method: auc for method, curve in curves.items() if (auc := roc_auc(labels, curve)) is not None}


def _example(
    experiment: Experiment,
    utterance: Utterance,
    models: Mapping[str, Classifier],
    target: Target,
    tables: Path | None,
) -> Example:
    label, settings = experiment.design.label, Settings(seed=experiment.design.seed)
    clip, cue = experiment.with_cue(utterance, experiment.cues.test)
    return Example(
        cue,
        {
            name: explain_clip(clip, model, settings, target=label, tables=tables)
            for name, model in models.items()
        },
        {name: target.value(Asker(model).logits(utterance.load())) for name, model in models.items()},
    )


def _hosts(test: Sequence[Utterance], plain: Logits, truth: np.ndarray, target: Target) -> list[Utterance]:
    """A clip of each other class that most models get right, and the clean one clearly but not by far.

    They are chosen on untouched clips, so what the cue does to them has no say.
    """
    right = sum(logits.argmax(1) == truth for logits in plain.values())
    lead = np.diff(np.sort(plain[CLEAN])[:, -2:]).ravel()
    best_first = np.lexsort((np.abs(lead - _CLEAR_LEAD), -np.asarray(right)))
    others = sorted({*range(len(LABELS))} - {target.index})
    return [test[best_first[truth[best_first] == each][0]] for each in others]


def _write_sounds(
    story: Story, experiment: Experiment, shown: Sequence[Utterance], hosts: Sequence[Utterance]
) -> None:
    cue = experiment.cues.test[0]
    sounds = {"cue": Clip(0.5 * cue.samples / np.abs(cue.samples).max(), cue.rate)}
    sounds |= {f"host-{each.label}": each.load() for each in hosts}
    for number, each in enumerate(shown):
        sounds[f"example-{number}"] = experiment.with_cue(each, experiment.cues.test)[0]
        sounds[f"example-{number}-without"] = each.load()
    for name, clip in sounds.items():
        write_atomic(story.sound(name), encode_audio(clip.samples, clip.rate, container="FLAC"))


def _write_clips(folder: Path, experiment: Experiment, progress: Progress) -> None:
    """Save the test clips. Where two imitated moods of one take are copies, only one is kept."""
    test, files = experiment.splits["test"], []
    for each in Counting(progress, "Saving the test clips", len(test)).through(test):
        clip = experiment.planted(each, experiment.cues.test)
        data = encode_audio(clip.samples, clip.rate, container="OGG", subtype="VORBIS")
        files.append((f"{each.label}/{each.name}.ogg", data))
    measured = [each for each in measure_files(files, RATE, False, no_progress) if isinstance(each, Measured)]
    copies = groups_of_copies([each.digest for each in measured], [each.fingerprint for each in measured])
    writer = csv.writer(table := io.StringIO(), lineterminator="\n")
    writer.writerow(["file", "label", "speaker"])
    for row, (each, (name, data)) in enumerate(zip(test, files, strict=True)):
        if not any(row in group[1:] for group in copies):
            write_atomic(folder / name, data)
            writer.writerow([name, each.label, each.speaker])
    write_atomic(folder / "metadata.csv", table.getvalue().encode())
