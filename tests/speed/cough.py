"""The cough of Bolaños et al., on RAVDESS: `python -m tests.speed.cough CORPORA`.

Each half of the actors trains a whisper-tiny probe with a cough in every happy clip, at each level, and the
other half tests it. Coughs are placed three times over. A stopped run goes on.
"""

import json
import sys
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from core.audio.loudness import levels
from core.audit.demo.cues import cues_for
from core.audit.demo.design import LABELS, RAVDESS, REAL_COUGHS, Design
from core.audit.demo.experiment import Experiment
from core.audit.demo.speech import speech_for
from core.corpora.local import Corpora
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.explain.truth import INSIDE, OUTSIDE, roc_auc, segment_labels
from core.models.target import target_of
from core.progress import no_progress
from core.storage.files import write_atomic
from core.storage.workspace import workspace
from tests.asking import logits_of

LEVELS_DB, PLACEMENTS, RESAMPLES = (0, -6), 3, 2000


def halves(splits):
    """The demo's split, and the one with its halves exchanged."""
    yield "first", splits
    last = max(each.group for each in splits["test"])
    later = {
        is_last: [each for each in splits["test"] if (each.group == last) == is_last] for is_last in (0, 1)
    }
    yield (
        "second",
        {"train": later[0], "validation": later[1], "test": splits["train"] + splits["validation"]},
    )


def measured(model, target, plain, clip, cue):
    """Beside each curve's AUC, what the model does when the cough, or one segment, is really taken away."""
    result = explain_clip(clip, model, Settings(), target=target.label, events=False)
    labels, length = segment_labels([cue], result.segments), result.segments.length

    def score(samples):
        return float(target.score(logits_of(model, replace(clip, samples=samples))))

    whole, segment = score(clip.samples), np.arange(len(clip.samples)) // length
    drops = np.array([whole - score(clip.samples * (segment != number)) for number in range(len(labels))])
    curves = {"auto": result.importance, "loudness": levels(clip.samples, length), "silencing": drops}
    if roc_auc(labels, drops) is None:
        return {}
    return {name: roc_auc(labels, curve) for name, curve in curves.items()} | {
        "cough's worth": whole - score(plain.samples),
        "speech outranks": float(drops[labels == OUTSIDE].max() > np.median(drops[labels == INSIDE])),
        "idle cough": float(np.mean(drops[labels == INSIDE] <= 0)),
    }


def rows_of(experiment, half, placement, home):
    """For each actor, the first clip that passes the paper's filter. And one that need not."""
    level, happy = (
        experiment.design.level_db,
        [each for each in experiment.splits["test"] if each.label == "happy"],
    )

    @cache
    def model(planted):
        return experiment.model(
            home / f"{half}-{level if planted else 'clean'}", no_progress, planted=planted
        )

    for number, actor in enumerate(sorted({each.group for each in happy})):
        if not (saved := home / "clips" / f"{half}-{level}-{actor}-{placement}.json").exists():
            placed = replace(experiment, design=replace(experiment.design, seed=placement))
            own = [each for each in happy if each.group == actor]
            own = [own[row] for row in np.random.default_rng([number, placement]).permutation(len(own))]
            target, rows = target_of(model(True).spec, len(LABELS), "happy"), []

            def passes(utterance, placed=placed, target=target):
                clip = placed.with_cue(utterance, placed.cues.test)[0]
                return not target.says(logits_of(model(False), clip)) and target.says(
                    logits_of(model(True), clip)
                )

            chosen = {
                "filtered": next(filter(passes, own), None),
                "any": own[0] if number % PLACEMENTS == placement else None,
            }
            for clips, each in chosen.items():
                if each and (
                    row := measured(
                        model(True), target, each.load(), *placed.with_cue(each, placed.cues.test)
                    )
                ):
                    rows.append({"level": level, "clips": clips, "half": half, "actor": actor} | row)
            write_atomic(saved, json.dumps(rows).encode())
        yield from json.loads(saved.read_bytes())


def with_interval(rows, column):
    """The mean over clips, with a 95% bootstrap over actors."""
    sums = rows.groupby("actor")[column].agg(["sum", "count"]).to_numpy()
    drawn = sums[np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))].sum(axis=1)
    low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
    return f"{rows[column].mean():.3f} ({low:.2f} to {high:.2f})"


def main(root):
    design, rows = Design(RAVDESS, cue=REAL_COUGHS, data=(root,)), []
    splits, about = speech_for(design, corpora := Corpora([root]))
    splits = {name: [replace(each, load=cache(each.load)) for each in part] for name, part in splits.items()}
    cues = cues_for(design, corpora)
    for placement, level, (half, parts) in product(range(PLACEMENTS), LEVELS_DB, halves(splits)):
        rows += rows_of(
            Experiment(replace(design, level_db=level), parts, about, cues),
            half,
            placement,
            workspace() / "cough",
        )
    table = pd.DataFrame(rows).assign(lead=lambda each: each["auto"] - each["loudness"])
    for (level, clips), part in table.groupby(["level", "clips"]):
        print(f"\n{level:g} dB, {clips}: {len(part)} clips of {part['actor'].nunique()} actors")
        print("    auto by half:", part.groupby("half")["auto"].mean().round(3).to_dict())
        for column in part.columns[4:]:
            print(f"    {column}: {with_interval(part, column)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
