"""Maps and boxes against known answers. Each result is saved in the workspace, so a stopped run goes on.

python -m tests.speed.overlap mixtures CORPORA MODEL [--threshold 0.1] [--clips 40] [--rivals]
python -m tests.speed.overlap birds CORPORA BIRDNET.tflite
python -m tests.speed.overlap bats CORPORA examples/bats.py:model
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import zoom

from core.ask.asker import Asker
from core.audio.codec import load_audio
from core.audio.labels import read_labels
from core.audio.regions import Region
from core.audio.spectrogram import Cells
from core.benchmark.tasks.overlap import labels_in, mixtures
from core.corpora.local import Corpora, audio_files
from core.edits.lifting import lift_of
from core.explain.explainer import explain_clip
from core.explain.frequency.parts import Mixture
from core.explain.frequency.refining import MOST_QUERIES, bursts_in, refined
from core.explain.settings import Settings
from core.explain.task import Task
from core.explain.versions import important_versions
from core.models.loading import load_model
from core.models.target import TargetChoice
from core.storage.files import write_atomic
from core.storage.workspace import workspace
from tests.asking import batch_logits, logits_of
from tests.explain.boxes import BANDS, Scoresheet, average_precision, overlap, sdr

MOST_TRIED = 1000
RIVAL_QUERIES = 5 * MOST_QUERIES
LOUD_DB = 10  # above a band's median, for energy's boxes


def saved(name, measure, *arguments):
    path = workspace() / "overlap" / f"{name}.json"
    if not path.exists():
        write_atomic(path, json.dumps(measure(*arguments)).encode())
    return json.loads(path.read_bytes())


def explained(clip, model, choice, settings):
    in_time = explain_clip(clip, model, settings, target=choice, frequency=False)
    return in_time, refined(Task(clip, Asker(model), replace(settings, frequency=True), choice), in_time)


def ours(clip, event, model, choice):
    """Time alone keeps its events and silences the rest, whichever fill they were tested with."""
    sheet, (in_time, result) = Scoresheet(clip), explained(clip, model, choice, Settings())
    truth, cut = sheet.louder(event), lift_of([(each, None) for each in in_time.supporting], solo=True)
    in_time_sdr = sdr(event, cut.applied_to(clip))
    played = important_versions(result)[0].masked.render(clip).samples if result.frequency else None
    return {
        "AP": average_precision(truth, sheet.map_of(result)),
        "AP, time": average_precision(truth, sheet.map_of(in_time)),
        "AP, energy": average_precision(truth, sheet.energy()),
        "SDR, time": in_time_sdr,
        "SDR gain": 0 if played is None else sdr(event, played) - in_time_sdr,
        "has a box": float(result.frequency is not None),
        "queries": result.frequency.queries if result.frequency else np.nan,
    }


def rivals(clip, event, model, choice):
    """Patches are drawn as in RISE. Occlusion slides 300 ms by 3 bands in steps of 50 ms and one band."""
    from captum.attr import Occlusion

    sheet, fine, rng = Scoresheet(clip), Scoresheet(clip, 0.05), np.random.default_rng(0)
    mixture, target = Mixture(clip, sheet.frames), choice.resolve(model.spec, logits_of(model, clip))

    def score(masks):
        waveforms = np.stack([mixture.keeping(each[np.ix_(*fine.cell_of)]) for each in np.asarray(masks)])
        return torch.from_numpy(target.score(batch_logits(model, waveforms)))

    def patches():
        smooth = zoom((rng.random((9, 9)) < 0.65).astype(float), (fine.steps / 8, BANDS / 8), order=1)
        step, band = rng.integers(np.subtract(smooth.shape, (fine.steps, BANDS)) + 1)
        return smooth[step : step + fine.steps, band : band + BANDS]

    masks = np.stack([patches() for _ in range(RIVAL_QUERIES)])
    scores = torch.cat([score(batch) for batch in np.split(masks, RIVAL_QUERIES // 10)]).numpy()
    maps = {
        "AP, random patches": np.tensordot(scores - scores.mean(), masks, 1) / masks.sum(axis=0),
        "AP, Occlusion": Occlusion(score)
        .attribute(torch.ones(1, fine.steps, BANDS), (6, 3), perturbations_per_eval=10)[0]
        .numpy(),
    }
    truth = sheet.louder(event)
    return {name: average_precision(truth, each[::2] + each[1::2]) for name, each in maps.items()}


def on_mixtures(options, model):
    corpora, labels, rows = Corpora([options.corpora]), labels_in(model.spec), []
    for tried, each in enumerate(islice(mixtures(corpora, list(labels)), MOST_TRIED), 1):  # noqa: B007
        clip, choice = each.clip(corpora), TargetChoice(labels[each.kind], threshold=options.threshold)
        if choice.resolve(model.spec, logits := logits_of(model, clip)).says(logits):
            name, case = (
                f"{Path(options.model).stem}-{each.name}",
                (clip, each.event_alone(corpora), model, choice),
            )
            found = saved(f"{name}-rivals", rivals, *case) if options.rivals else {}
            rows.append({"under": each.other.corpus} | found | saved(name, ours, *case))
        if len(rows) == options.clips:
            break
    table = pd.DataFrame(rows)
    figures, rng = table.drop(columns="under"), np.random.default_rng(0)
    means = pd.DataFrame(figures.iloc[rng.integers(len(table), size=len(table))].mean() for _ in range(1000))
    summary = {"mean": figures.mean(), "low": means.quantile(0.025), "high": means.quantile(0.975)}
    print(f"The model hears the event in {len(rows)} of {tried} mixtures: {dict(Counter(table.under))}")
    print(pd.concat([pd.DataFrame(summary), table.groupby("under").mean().T], axis=1).round(3))
    print(f"At most {table.queries.max():.0f} queries.")


def against_boxes(clip, given, model, choice, settings, step):
    """Each box that is drawn is matched with the given box that it overlaps most."""
    sheet = Scoresheet(clip.at_rate(model.sample_rate), step)
    result = explained(clip, model, choice, settings)[1]
    is_loud = sheet.power > 10 ** (LOUD_DB / 10) * np.median(sheet.power, axis=0)
    top = model.sample_rate / 2
    drawn = {
        "": [Region(e.start, e.end, "", e.low_hz or 0, e.high_hz or top) for e in result.supporting],
        ", energy": [each.box for each in bursts_in(Cells.of(sheet.frames.start, 1.0 * is_loud), sheet.clip)],
    }
    row, truth = {"p": result.probability, "given": len(given)}, sheet.inside(given)
    for (name, boxes), values in zip(drawn.items(), (sheet.map_of(result), sheet.energy()), strict=True):
        best = [max(overlap(box, each) for each in given) for box in boxes]
        row |= {f"AP{name}": average_precision(truth, values), f"boxes{name}": len(boxes)}
        row |= {f"on a call{name}": int(np.count_nonzero(best)), f"IoU{name}": np.mean(best or 0)}
    return row


def on_birds(options, model):
    """For the hermit that each recording is named after, whether or not BirdNET hears it."""
    rows, folder = {}, options.corpora / "birds"
    for path in audio_files(folder):
        given = read_labels(next(folder.glob(f"{path.stem}*.txt"))).for_clip(path.name).regions
        species = "Phaethornis squalidus" if "squalidus" in path.name else "Phaethornis longirostris"
        clip = load_audio(path)
        if "squalidus" in path.name:  # only its first seconds are annotated, and one mark is a point
            clip, given = replace(clip, samples=clip.between(0, 3)), [e for e in given if e.end > e.start]
        case = (clip, given, model, TargetChoice(species, threshold=0.1), Settings(), 0.05)
        rows[path.stem] = saved(path.stem, against_boxes, *case)
    print_recordings(rows)


def on_bats(options, model):
    """For each clip's commonest species."""
    rows = {}
    for path in audio_files(options.corpora / "bats"):
        calls = json.loads(path.with_name(f"{path.name}.json").read_bytes())["annotation"]
        species = Counter(each["class"] for each in calls).most_common(1)[0][0]
        corners = ("start_time", "end_time", "class", "low_freq", "high_freq")
        given = [Region(*(each[name] for name in corners)) for each in calls if each["class"] == species]
        case = (load_audio(path), given, model, TargetChoice(species), Settings(segment_seconds=0.005), 0.002)
        rows[path.stem] = saved(path.stem, against_boxes, *case)
    print_recordings(rows)


def print_recordings(rows):
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["mean", "sum"])]).round(2).to_string())


if __name__ == "__main__":
    runs = {"mixtures": on_mixtures, "birds": on_birds, "bats": on_bats}
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=runs)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("model")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--clips", type=int, default=40)
    parser.add_argument("--rivals", action="store_true")
    chosen = parser.parse_args()
    runs[chosen.what](chosen, load_model(chosen.model))
