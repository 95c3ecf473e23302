"""`auto`'s figures, beyond the benchmark's.

python -m tests.speed.auto speed            against the paper's recipe, on wav2vec2; needs an idle machine
python -m tests.speed.auto long CORPORA     a bark in five minutes
python -m tests.speed.auto reruns CORPORA   its stability figure against real reruns
"""

import argparse
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from core.api import Clip, explain, load_model
from core.benchmark.mixing import BACKGROUND, DISTRACTOR, SECONDS, Mixer
from core.benchmark.parts import render
from core.benchmark.tasks import soundscapes
from core.corpora.shelf import RATE, Shelf
from core.explain.explainer import explain_clip
from core.explain.fills import Masker
from core.explain.masks import planned_queries
from core.explain.settings import Settings
from core.explain.surrogates import fit_forest

from .queries import five_seconds_of_speech, plain_logits, timed
from .validation import TASKS, benchmark_subjects

TIMED_QUERIES = 100
SCENES, LOUDER = 75, 2.0


def speed(options):
    clip, model, paper = five_seconds_of_speech(), load_model(options.model), Settings("rf")
    explain_clip(Clip(clip.samples[: RATE // 2], RATE), model, Settings(queries=20))  # sets up the kernels
    result, ours = timed(explain_clip, clip, model, Settings())
    queries = planned_queries(len(result.segments), paper)[-paper.queries :]
    _, querying = timed(
        plain_logits, model, Masker(clip, result.segments, paper.fill), queries[:TIMED_QUERIES]
    )
    masks = np.stack([query.kept for query in queries])
    _, fitting = timed(fit_forest, masks, masks @ result.importance, 0.0, 0)
    theirs = querying * paper.queries / TIMED_QUERIES + fitting
    print(f"auto: {ours:.1f} s, {result.queries} queries, the choice of precision included")
    print(f"the paper's recipe: {theirs:.0f} s, scaled from {TIMED_QUERIES} queries in {querying:.1f} s")
    print(f"ratio {theirs / ours:.1f}")


def recording(shelf, pools, number, place):
    """75 soundscapes in a row, each with a rooster, baby or sneeze. One also has a quieter dog."""
    mixer, scenes = Mixer(pools, shelf), []
    rng = np.random.default_rng([number, 5])
    for scene in range(SCENES):
        parts, regions = mixer.mix([DISTRACTOR, *["dog"] * (scene == place)], rng)
        sounds = {BACKGROUND: parts[:1], DISTRACTOR: [], "dog": []}
        for part, region in zip(parts[1:], regions, strict=True):
            sounds[region.label].append(part)
        scenes.append(sounds)
        if scene == place:
            truth = [
                (SECONDS * scene + r.start, SECONDS * scene + r.end) for r in regions if r.label == "dog"
            ]

    def level(parts):
        samples = render(parts, shelf).samples
        return samples[samples != 0].std()

    bark = level(scenes[place]["dog"])
    for sounds in scenes:
        gain = LOUDER * bark / level(sounds[DISTRACTOR])
        sounds[DISTRACTOR] = [replace(part, gain=part.gain * gain) for part in sounds[DISTRACTOR]]
        quieter = min(1, bark / level(sounds[BACKGROUND]) / LOUDER)
        sounds[BACKGROUND] = [replace(part, gain=part.gain * quieter) for part in sounds[BACKGROUND]]
    mixed = [
        render([part for parts in sounds.values() for part in parts], shelf).samples for sounds in scenes
    ]
    return Clip(np.concatenate(mixed), RATE), truth


def long(options):
    shelf, model, heard = Shelf([options.corpora]), load_model("soundscape"), []

    def counting(forward):
        return forward and (lambda waveforms: heard.append(waveforms.numel()) or forward(waveforms))

    model = replace(model, forward=counting(model.forward), half_forward=counting(model.half_forward))
    pools, found = soundscapes._pools(options.split, shelf), 0
    for number, place in enumerate(np.linspace(2, SCENES - 3, options.positions).astype(int).tolist()):
        clip, truth = recording(shelf, pools, number, place)
        heard.clear()
        result = explain_clip(clip, model, Settings(), target="dog")
        peak = (result.importance.argmax() + 0.5) * result.segment_seconds
        miss = min(max(start - peak, peak - end, 0) for start, end in truth)
        found += miss <= 0.3
        passes = sum(heard) / len(clip.samples)
        print(
            f"bark at {truth[0][0]:5.1f} s, peak at {peak:5.1f} s ({result.probability:.0%}), "
            f"off by {miss:.2f} s, {passes:.1f} passes",
            flush=True,
        )
    print(f"found {found} of {options.positions}")


def reruns(options):
    rows = []
    for task in TASKS:
        for subject, first in islice(benchmark_subjects(task, options.corpora), options.clips):
            again = explain(subject.clip, subject.model, target=subject.target, seed=1)
            rows.append((task, first.trust.stability, np.corrcoef(first.importance, again.importance)[0, 1]))
    table = pd.DataFrame(rows, columns=["task", "stability", "rerun"])
    print(table.groupby("task").mean().round(3), table.describe().round(3), sep="\n")
    print(f"reruns no more than 0.05 below the figure: {(table.rerun >= table.stability - 0.05).mean():.0%}")
    print(f"rank correlation of the two: {table.stability.corr(table.rerun, method='spearman'):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "long", "reruns"])
    parser.add_argument("corpora", nargs="?")
    parser.add_argument("--model", default="keyword-wav2vec2", help="for speed")
    parser.add_argument("--split", default="test", choices=["test", "validation"], help="for long")
    parser.add_argument("--positions", type=int, default=10, help="for long")
    parser.add_argument("--clips", type=int, default=6, help="of each task, for reruns")
    chosen = parser.parse_args()
    {"speed": speed, "long": long, "reruns": reruns}[chosen.what](chosen)
