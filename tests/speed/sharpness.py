"""How sharp `auto`'s events are, and what they cost, on clips that played no part in its design.

python -m tests.speed.sharpness tasks CORPORA                         the five tasks; it resumes
python -m tests.speed.sharpness silence CORPORA --models FOLDER       AASIST and Silero on bona fide clips
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from core.explain.querying import Querier

from core.api import explain, load_audio, load_model
from core.audio.loudness import levels, sounding
from core.benchmark.mixing import render
from core.benchmark.plan import Plan
from core.benchmark.scoring import LabelledClip, Scorer
from core.benchmark.selection import build, select
from core.corpora.local import Corpora
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.explain.truth import event_f1, roc_auc, segment_labels, time_iou
from core.progress import no_progress
from core.storage.workspace import workspace

from .validation import TASKS, held_back_keywords

CLIPS, SEED = 20, 7
REAL_DRUMS = "real drums"  # shown beside the five tasks, and not in their mean


def new_subjects(task, corpora):
    """The bundled model counts synthetic drums. For real ones, a probe is trained first."""
    if task == "keyword":
        return held_back_keywords(corpora)
    shelf, plan = Corpora([] if task == "drums" else [corpora]), Plan(task, clips=CLIPS, seed=SEED)
    if task == REAL_DRUMS:
        plan = Plan("drums", clips=CLIPS, seed=SEED, longest=5.0, data=(corpora,))
    material = build(plan, shelf, no_progress)
    return [
        LabelledClip(render(each.case.parts, shelf), material.model, each.target, each.truth)
        for each in select(material, plan, shelf, no_progress)[0]
    ]


def measured(subject):
    clip, model, previews = subject.clip, subject.model, []
    querier = Querier(clip, model, Settings("rf"))
    labels = segment_labels(subject.truth, querier.segments)

    def row(method, curve, events, passes):
        figures = (
            roc_auc(labels, np.array(curve)),
            time_iou(events, subject.truth),
            event_f1(events, subject.truth),
        )
        return dict(zip(("auc", "iou", "f1"), figures, strict=True), method=method, passes=passes)

    result = explain_clip(
        clip, model, Settings(), target=subject.target.index, preview=previews.append, frequency=False
    )
    loudness = levels(clip.samples, querier.segments.length)
    loud = Scorer(subject, querier, Settings("rf")).findings(loudness).events
    return [
        row(
            "auto",
            querier.segments.means(result.importance, result.segments),
            result.supporting,
            result.passes,
        ),
        row("first curve", previews[0].importance, [], previews[0].passes) | {"iou": None, "f1": None},
        row("loudness", loudness, [each for each in loud if each.role != "against"], 0),
    ]


def tasks(options):
    path = workspace() / "sharpness.json"
    done = json.loads(path.read_text()) if path.exists() else {}
    shown = [*TASKS, REAL_DRUMS]
    for task in (task for task in shown if len(done.setdefault(task, [])) < CLIPS):
        for subject in new_subjects(task, options.corpora)[len(done[task]) :]:
            done[task].append(measured(subject))
            path.write_text(json.dumps(done))
    table = pd.DataFrame(row | {"task": task} for task in shown for clip in done[task] for row in clip)
    for figure in ("iou", "f1", "auc", "passes"):
        means = table.pivot_table(figure, "method", "task")[shown]
        print(figure, means.assign(mean=means[list(TASKS)].mean(axis=1)).round(3), sep="\n")


def silence(options):
    folder, models = Path(options.corpora) / "asvspoof", Path(options.models)
    aasist, silero = (load_model(models / name) for name in ("aasist.onnx", "silero_vad.onnx"))
    for line in (folder / "protocol.txt").read_text().splitlines():
        if line.endswith("bonafide"):
            clip = load_audio(folder / "flac" / f"{line.split()[1]}.flac")
            voiced = sounding(clip, within_db=30, pause_seconds=clip.seconds)
            print(f"{clip.name}: speech at {voiced[0].start:.2f}–{voiced[0].end:.2f} of {clip.seconds:.2f} s")
            for model, target in ((aasist, 1), (silero, None)):
                result = explain(clip, model, target=target)
                top = result.events[0]
                share = max(0, min(top.end, voiced[0].end) - max(top.start, voiced[0].start))
                print(
                    f"  {result.target}: the top event, {top.start:.2f}–{top.end:.2f} s ({top.role}), is "
                    f"{share / (top.end - top.start):.0%} speech; "
                    f"{result.masking.fill.kind}, {result.passes:.0f} passes",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["tasks", "silence"])
    parser.add_argument("corpora")
    parser.add_argument("--models")
    chosen = parser.parse_args()
    {"tasks": tasks, "silence": silence}[chosen.what](chosen)
