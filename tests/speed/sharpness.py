"""How true, steady, sharp and cheap `auto`'s events are, on clips that played no part in its design.

    python -m tests.speed.sharpness CORPORA MODELS [SET]...     it resumes, and prints all that is done

MODELS holds yamnet.tflite, silero_vad.onnx and aasist.onnx. The set `aasist` prints each top event.
"""

import argparse
import json
import warnings
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from core.api import Region, load_audio, load_model
from core.ask.asker import Asker, answers_folder
from core.audio.loudness import levels, sounding
from core.benchmark.mixing import render
from core.benchmark.plan import Plan
from core.benchmark.scoring import LabelledClip, Scorer
from core.benchmark.selection import build, select
from core.corpora.local import Corpora, audio_files
from core.explain.events import curve_events
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.explain.task import Task
from core.explain.truth import roc_auc, segment_labels, time_iou
from core.explain.versions import important_versions
from core.models.target import TargetChoice
from core.progress import no_progress
from core.storage.files import write_atomic
from core.storage.workspace import workspace

from .validation import held_back_keywords

CLIPS, SEED, RIVAL_CLIPS, RIVAL_TIMES, RIVAL_WINDOW, RESEEDED = 20, 12, 10, 5, 3, 3
TASKS = ("drums", "keyword", "speech", "music", "dog")
DELAYED = ("yamnet", "silero", "openwakeword")
SETS = (*DELAYED, "meetings", *(f"yamnet-{task}" for task in TASKS[2:]), *TASKS)
DESIGNED_ON = ("dev00", "trn00", "trn02", "trn04", "trn06", "trn08", "tst00")  # of the meetings


def subjects(name, corpora, models):
    shelf, task = Corpora([corpora]), name.removeprefix("yamnet-")
    if name == "keyword":
        return held_back_keywords(corpora)
    if name == "yamnet":
        files = [each for each in audio_files(corpora / "esc50") if each.name[0] in "45"]
        return answered(map(load_audio, files[::5]), load_model(models / "yamnet.tflite"), None)
    if name == "openwakeword":
        files = audio_files(corpora / "wakewords" / "alexa")[10:]
        return answered(map(load_audio, files), load_model("examples/wake_word.py:model"), "alexa")
    plan = Plan(task, clips=CLIPS, seed=SEED, data=(str(corpora),), longest=5.0 if name == "drums" else None)
    if name in ("silero", "meetings"):
        plan = replace(plan, task="meetings", model=load_model(models / "silero_vad.onnx"))
    elif name not in TASKS:
        plan = replace(plan, model=load_model(models / "yamnet.tflite"))
    material = build(plan, shelf, no_progress)
    material = replace(material, cases=[e for e in material.cases if not e.name.startswith(DESIGNED_ON)])
    if name == "silero":  # any window with speech. `meetings` keeps those with a pause, which have an AUC
        return answered((render(each.parts, shelf) for each in material.cases), material.model, "speech")
    return [
        LabelledClip(render(each.case.parts, shelf), material.model, each.target, each.truth)
        for each in select(material, plan, shelf, no_progress)[0]
    ]


def answered(clips, model, label):
    """Real clips for which the model gives the class, or its own top class."""

    def each_one():
        for clip in (each.at_rate(model.sample_rate) for each in clips):
            logits = Asker(model, answers_folder()).logits(clip)
            if (target := TargetChoice(label).resolve(model.spec, logits)).says(logits):
                yield LabelledClip(clip, model, target, [])

    return list(islice(each_one(), CLIPS))


def explained(subject, clip=None, seed=0):
    return explain_clip(clip or subject.clip, subject.model, Settings(seed=seed), target=subject.target.index)


def measured(subject, name, number):
    clip, target, result = subject.clip, subject.target, explained(subject)
    task = Task(clip, Asker(subject.model), Settings("rf"), TargetChoice(target.index))
    labels = segment_labels(subject.truth, task.segments)
    row = {
        "removes": float(result.masking.removes or 0),
        "keeps": float(bool(result.supporting) and keeps(result, task)),
        "events' share": sum(each.end - each.start for each in result.supporting) / clip.seconds,
        "context's share": sum(each.end - each.start for each in result.context) / clip.seconds,
        "passes": result.passes,
    }
    if name in DELAYED:
        later = replace(clip, samples=np.pad(clip.samples, (clip.rate // 100, 0))[: len(clip.samples)])
        moved = [
            Region(max(0, e.start - 0.01), max(0, e.end - 0.01)) for e in explained(subject, later).supporting
        ]
        row["IoU, delayed"] = time_iou(result.supporting, moved)
        if number < RESEEDED:  # nothing in the search is random, so a few clips show it
            row["IoU, seeds"] = time_iou(result.supporting, explained(subject, seed=1).supporting)
    if subject.truth:
        own = {
            "IoU": time_iou(result.supporting, subject.truth),
            "AUC": roc_auc(labels, task.segments.means(result.importance, result.segments)),
        }
        row |= own | {"IoU, everything": time_iou([Region(0, clip.seconds)], subject.truth)}
        if name == "meetings":
            loud = Scorer(subject, task).findings(levels(clip.samples, task.segments.length)).events
            row["IoU, loudness"] = time_iou([each for each in loud if each.role != "against"], subject.truth)
    return row


def keeps(result, task):
    """Whether the model gives its answer for the card of the important parts, by asking it anew."""
    return task.target.says(task.asker.logits(important_versions(result)[0].render(task.clip), task.target))


def against_rivals(subject):
    """The rivals mask 100 ms segments with `auto`'s fill, and their peaks are tested in the same way."""
    import shap
    import torch
    from captum.attr import Occlusion

    result = explained(subject)
    task = Task(subject.clip, Asker(subject.model), Settings("rf"), TargetChoice(subject.target.index))
    count, fill, labels = (
        len(task.segments),
        result.masking.fill,
        segment_labels(subject.truth, task.segments),
    )

    def score(masks):
        edits = [task.mask(np.asarray(each) > 0, fill) for each in masks]
        return task.target.score(task.asker.outputs(task.heard, edits, half=result.half_precision))

    np.random.seed(0)
    groups = np.arange(count) // RIVAL_WINDOW
    kernel = shap.KernelExplainer(lambda kept: score(kept[:, groups]), np.zeros((1, groups[-1] + 1)))
    curves = {
        # Occlusion has no use for more queries than a stride of one segment takes.
        "Occlusion": Occlusion(lambda kept: torch.tensor(score(kept)))
        .attribute(torch.ones(1, count), (RIVAL_WINDOW,))[0]
        .numpy(),
        "KernelExplainer": kernel.shap_values(
            np.ones(groups[-1] + 1), nsamples=round(RIVAL_TIMES * result.passes), silent=True, l1_reg=False
        )[groups],
    }
    row = {
        "AUC, auto": roc_auc(labels, task.segments.means(result.importance, result.segments)),
        "IoU, auto": time_iou(result.supporting, subject.truth),
    }
    for rival, curve in curves.items():
        events = curve_events(curve, task.segments, task.target, task.ask(fill), fill).events
        found = [each for each in events if each.role != "against"]
        row |= {f"AUC, {rival}": roc_auc(labels, curve), f"IoU, {rival}": time_iou(found, subject.truth)}
    return row


def aasist(corpora, models):
    folder, model = corpora / "asvspoof", load_model(models / "aasist.onnx")
    for line in (folder / "protocol.txt").read_text().splitlines():
        if line.endswith("bonafide"):
            clip = load_audio(folder / "flac" / f"{line.split()[1]}.flac")
            (voiced,) = sounding(clip, within_db=30, pause_seconds=clip.seconds)
            result = explain_clip(clip, model, Settings(), target=1, tables=answers_folder())
            events = [(round(each.start, 2), round(each.end, 2), each.role) for each in result.events]
            print(
                f"{clip.name}: speech at {voiced.start:.2f}–{voiced.end:.2f} s;",
                result.masking.fill.kind,
                events,
                flush=True,
            )


def main(corpora, models, sets):
    folder, listed = workspace() / "sharpness", cache(lambda name: subjects(name, corpora, models))
    for name in sets:
        if name == "aasist":
            aasist(corpora, models)
            continue
        is_rivals = name.startswith("rivals-")
        for number in range(RIVAL_CLIPS if is_rivals else CLIPS):
            path = folder / name / f"{number}.json"
            if not path.exists() and number < len(clips := listed(name.removeprefix("rivals-"))):
                row = against_rivals(clips[number]) if is_rivals else measured(clips[number], name, number)
                write_atomic(path, json.dumps(row).encode())
    table = pd.DataFrame(
        json.loads(each.read_bytes()) | {"set": each.parent.name} for each in folder.glob("*/*.json")
    )
    print(
        table.groupby("set").mean().assign(clips=table.groupby("set").size()).T.round(3).to_string(na_rep="")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("sets", nargs="*", default=[*SETS, *(f"rivals-{task}" for task in TASKS), "aasist"])
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
