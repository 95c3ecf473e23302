"""Scans of real recordings: `python -m tests.speed.scan WHAT CORPORA MODEL FOLDER`. Files go in FOLDER.

`counts` holds an hour against a direct count with the runtime. Its MODEL is YAMNet, or microWakeWord's
alexa.tflite within its makers' package. `speed` and `groups` take YAMNet, and `memory` any model.
`groups` uses ESC-10's folds 3 to 5, and `trial-groups` the others, on which the clustering was set.
"""

import csv
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16_000
GROUPED = {
    "Animal": ("rooster", "crying_baby", "crackling_fire", "clock_tick"),
    "Vehicle": ("chainsaw", "sea_waves", "crackling_fire", "rain"),
}


def esc10(corpora, folds="12345"):
    files = {path.stem: path for path in (corpora / "esc50").rglob("*.ogg")}
    rows = csv.DictReader(next(corpora.glob("esc50/meta/*.csv")).read_text().splitlines())
    return [(files[row["filename"][:-4]], row["category"]) for row in rows if row["fold"] in folds]


def lay_out(path, sounds, pause, seconds=np.inf):
    """Play each (file, kind) in turn over a faint hiss. Returns the (start, end, kind) of each."""
    rng, laid, at = np.random.default_rng(0), [], 0
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as out:
        for file, kind in sounds:
            if at >= seconds:
                break
            samples, rate = soundfile.read(file, dtype="float32")
            samples = np.r_[0.7 * soxr.resample(samples, rate, RATE), np.zeros(pause * RATE)]
            out.write((samples + 0.001 * rng.standard_normal(len(samples))).clip(-1, 1))
            laid.append((at, (at := at + len(samples) / RATE) - pause, kind))
    return laid


def halves(corpora, folder, label):
    """Two half hours that share no recording: ESC-10, wake words and LibriSpeech, in a random order."""
    rng = np.random.default_rng(0)
    sounds = esc10(corpora) + [(path, path.parent.name) for path in sorted(corpora.glob("wakewords/*/*"))]
    speech = sorted(corpora.glob("librispeech/dev-*/*/*/*.ogg"))
    speech = [(speech[at], "speech") for at in rng.permutation(len(speech))]
    sounds = [sounds[at] for at in rng.permutation(len(sounds))]
    for half in (0, 1):
        own = sounds[half::2] + speech[half::2][:40]
        own = [own[at] for at in rng.permutation(len(own))] + speech[half::2][40:]
        laid = lay_out(path := folder / f"half-{half}.wav", own, 1, 1800)
        truth = [(start, end) for start, end, kind in laid if kind == label.lower()]
        path.with_suffix(".txt").write_text("".join(f"{start}\t{end}\t{label}\n" for start, end in truth))
        yield path, truth


def bare_yamnet(model, path):
    """Decode, resample and call the runtime. Returns each window's start, end and score for "Dog"."""
    from ai_edge_litert.interpreter import Interpreter

    net = Interpreter(model_path=str(model), num_threads=1)
    net.allocate_tensors()
    taken, given = net.get_input_details()[0]["index"], net.get_output_details()[0]["index"]
    info, scores, held = soundfile.info(path), [], np.zeros(0, np.float32)
    resampler = soxr.ResampleStream(info.samplerate, RATE, 1)

    def score(window):
        net.set_tensor(taken, window)
        net.invoke()
        scores.append(float(net.get_tensor(given)[0, 69]))

    for block in soundfile.blocks(path, 2**17, dtype="float32"):
        held = np.r_[held, block if info.samplerate == RATE else resampler.resample_chunk(block)]
        while len(held) >= 15_600:
            score(held[:15_600])
            held = held[7680:]
    if len(held) > 15_600 - 7680:
        score(np.pad(held, (0, 15_600 - len(held))))
    return [(0.48 * at, min(0.48 * at + 0.975, info.duration), each) for at, each in enumerate(scores)]


def bare_wake_word(model, path):
    sys.path.insert(0, str(model.parents[2]))
    import pymicro_wakeword as makers

    runner, features = (
        makers.MicroWakeWord.from_config(model.with_suffix(".json")),
        makers.MicroWakeWordFeatures(),
    )
    blocks = (block.tobytes() for block in soundfile.blocks(path, 16_000, dtype="int16"))
    scores = [
        runner.process_streaming_prob(each) for block in blocks for each in features.process_streaming(block)
    ]
    return [(0.03 * at, 0.03 * at + 0.03, each) for at, each in enumerate(scores[2::3])]


def direct_count(windows, truth, threshold):
    found = []
    for start, end, score in windows:
        if score >= threshold and found and start <= found[-1][1] + 1e-9:
            found[-1][1] = end
        elif score >= threshold:
            found.append([start, end])
    hits = np.array([[a < end - 1e-6 and b > start + 1e-6 for start, end in truth] for a, b in found], bool)
    hits = hits.reshape(len(found), len(truth))
    return found, int((~hits.any(axis=1)).sum()), int(hits.any(axis=0).sum())


def counts(corpora, model, folder):
    from core import api

    label, bare = ("Dog", bare_yamnet) if "yamnet" in model.name else ("Alexa", bare_wake_word)
    scans = []
    for path, truth in halves(corpora, folder, label):
        started = time.process_time()
        scans.append(api.scan(path, model, truth=path.with_suffix(".txt"), alarms_per_hour=30, explained=0))
        seconds, windows = time.process_time() - started, bare(model, path)
        print(f"{path.name}: {scans[-1].hours:.3f} h in {seconds:.0f} s, {len(truth)} labelled")
        for threshold in (0.9, 0.5, 0.1, 0.02):
            found, false, hits = direct_count(windows, truth, threshold)
            ours = scans[-1].at(threshold)
            spans, (row,) = [[each["start"], each["end"]] for each in ours.detections], ours.per_class
            is_same = len(spans) == len(found) and np.allclose(spans, found, rtol=0, atol=1e-5)
            print(f"  at {threshold}: direct {len(found), false, hits}, same times {is_same},", end=" ")
            print(f"scan {row['detections'], row['false_alarms'], row['found']} (detections, false, found)")
    for one, other in (scans, scans[::-1]):
        threshold = one.per_class[0]["suggested_threshold"]
        print(
            "For 30 an hour:", one.at(threshold).per_class, "\n  other half:", other.at(threshold).per_class
        )


def measured(*words):
    """The CPU seconds and peak megabytes of a Python process, and what it printed."""
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return round(usage.ru_utime + usage.ru_stime, 1), usage.ru_maxrss // 1024, said


def long_file(corpora, folder, hours):
    """The hour of `counts` over and over, at 48 kHz."""
    parts = [path for path, _ in halves(corpora, folder, "Dog")]
    with soundfile.SoundFile(path := folder / f"{hours}h.wav", "w", 48_000, 1, "PCM_16") as out:
        for part in parts * hours:
            resampler = soxr.ResampleStream(RATE, 48_000, 1, dtype="int16", quality="QQ")
            for block in soundfile.blocks(part, 2**18, dtype="int16"):
                out.write(resampler.resample_chunk(block))
    return path


def scan_words(path, model):
    return [
        "-m",
        "core",
        "scan",
        path,
        "--model",
        model,
        "--json",
        *["--target", "Dog"] * ("yamnet" in model.name),
    ]


def speed(corpora, model, folder):
    scan = scan_words(path := long_file(corpora, folder, 3), model)
    print("3 h, scan (s, MB):", measured(*scan, "--explained", 0)[:2])
    print("  bare loop:", measured("-m", __spec__.name, "bare", path, model, folder)[:2])
    print("  again, from saved scores:", measured(*scan, "--explained", 0)[:2])
    *cost, said = measured(*scan)
    print("  again, explaining", sum(each["count"] for each in json.loads(said)["groups"]), cost)
    path.unlink()


def memory(corpora, model, folder):
    for hours in (3, 10):
        scan = scan_words(path := long_file(corpora, folder, hours), model)
        print(f"{hours} h, scan (s, MB):", measured(*scan, "--explained", 0)[:2], flush=True)
        path.unlink()


def groups(corpora, model, folder, folds="345"):
    from core import api

    for label, kinds in GROUPED.items():
        sounds = [each for each in esc10(corpora, folds) if each[1] in kinds]
        laid = lay_out(path := folder / f"{label}-{folds}.wav", sounds, 3)
        found = api.scan([], model, negatives=path, target=label, threshold=0.1, explained=200)
        members = {}
        for each in found.detections:
            kind = max(laid, key=lambda own: min(own[1], each["end"]) - max(own[0], each["start"]))[2]
            members.setdefault(each["group"], Counter())[kind] += 1
        pure = sum(max(kinds.values()) for group, kinds in members.items() if group)
        print(
            f"{label}: {pure} of {len(found.detections)} with their own kind; ungrouped: {members.get(None)}"
        )
        for row in found.groups_by_cost:
            print(f"  {row['title']}: {row['confirmed']} confirmed, {dict(members[row['group']])}")


if __name__ == "__main__":
    what, (corpora, model, folder) = sys.argv[1], map(Path, sys.argv[2:])
    os.environ |= {"EARMARK_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"}
    if what == "bare":
        bare_yamnet(model, corpora)
    elif what == "trial-groups":
        groups(corpora, model, folder, "12")
    else:
        {"counts": counts, "speed": speed, "memory": memory, "groups": groups}[what](corpora, model, folder)
