"""How well a recognizer's words are explained, on real speech. Both measurements resume if stopped.

    python -m tests.speed.words curve TEST_CLEAN LITTLE_TSV --recognizer NAME --log FILE
    python -m tests.speed.words fixes SPEECHOCEAN762 --log FILE

`curve` takes the shortest clips in which the recognizer writes "little". The first few are explained in full,
and then their longest other word, to compare the costs. `fixes` takes up to two errors from each of some
random short recordings, and sets what the page suggests against random masks and changes of the same size.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.ndimage import binary_dilation

from core.audio.codec import load_audio
from core.audio.regions import Region
from core.corpora.recordings import find_audio, read_recordings
from core.edits.effects import Effect
from core.edits.masks import Masked
from core.explain.spoken.engine import explain_word, repairs
from core.explain.spoken.result import hidden_by
from core.explain.spoken.task import WordTask
from core.explain.truth import roc_auc, segment_labels
from core.models.recognizer import DEFAULT_RECOGNIZER, load_recognizer
from core.text.align import align

LONGEST_SECONDS = 3.5


def costed(task, position):
    passes, started = task.queries, time.process_time()
    result = explain_word(task, position)
    return result, task.queries - passes, time.process_time() - started


def curve_rows(options, recognizer, done):
    paths = {path.stem: path for path in options.folder.rglob("*.flac")}
    labels = pd.read_csv(options.labels, sep="\t")
    labels = labels.assign(seconds=[soundfile.info(paths[key]).duration for key in labels["id"]])
    for row in labels.sort_values("seconds").itertuples():
        if (measured := sum(each["auc"] is not None for each in done)) == options.count:
            return
        if row.id == options.skip or any(each["id"] == row.id for each in done):
            continue
        task = WordTask.of(load_audio(paths[row.id]), recognizer)
        words, found = task.transcript.words, {"id": row.id, "auc": None}
        if little := [at for at, word in enumerate(words) if word.heard.lower() == "little"]:
            if measured < options.costed:
                other = max(set(range(len(words))) - set(little), key=lambda at: len(words[at].heard))
                (_, _, first_cpu), first = costed(task, little[0]), task.queries
                _, second, second_cpu = costed(task, other)
                found |= {"first": first, "second": second, "cpu_ratio": second_cpu / first_cpu}
            truth = segment_labels([Region(row.onset, row.offset)], task.segments)
            found["auc"] = roc_auc(truth, explain_word(task, little[0]).importance)
        yield [found]


def fix_rows(options, recognizer, done):
    rows = read_recordings(options.folder).rows.sample(frac=1, random_state=0)
    for row in rows.itertuples():
        if len(done) >= options.count:
            return
        path = find_audio(row.audio)
        if soundfile.info(path).duration > LONGEST_SECONDS or any(each["id"] == row.id for each in done):
            continue
        task, rng = WordTask.of(load_audio(path), recognizer, row.text), np.random.default_rng(row.Index)
        errors = [at for at, word in enumerate(task.transcript.words) if word.is_error]
        found, before = [], 0
        chosen = rng.permutation(errors)[: min(2, options.count - len(done))].tolist()
        results = [(explain_word(task, at), task.queries) for at in chosen]
        for result, passes in results:
            cost = {"second" if before else "first": passes - before}
            found.append({"id": row.id} | cost | against_random(task, result, rng))
            before = passes
        yield found


def against_random(task, result, rng):
    segments, transcript = task.segments, task.transcript
    near, anywhere = binary_dilation(segments.covered_by([result.place])), np.ones(len(segments), bool)

    def works(trial):
        return trial.is_restored and transcript.errors_in(trial.text) < transcript.errors_in(transcript.text)

    def at_random(sound, where):
        """Whether as many segments in a row, at a random place, put the word right."""
        size, places = int(segments.covered_by(hidden_by(sound)).sum()), np.flatnonzero(where)
        start = rng.choice(places[: max(1, len(places) - size + 1)])
        hidden = np.isin(np.arange(len(segments)), range(start, start + size))
        mask = task.without(hidden)
        if sound.lift:
            boxes = tuple(replace(sound.lift.boxes[0], start=e.start, end=e.end) for e in mask.spans)
            mask = Masked(segments, lift=replace(sound.lift, boxes=boxes))
        return works(task.trial(mask, result.position))

    first = repairs(task, result.position, result.place)[0]
    one_change = np.mean([works(each) for each in result.changes_tried])
    found = {
        "error": result.explained.name,
        "first mask": works(task.trial(first, result.position)),
        "random mask at the word": at_random(first, near),
        "random mask anywhere": at_random(first, anywhere),
        "any change": one_change > 0,
        "random change": one_change,
        "suggestion": False,
        "random of its size": 0,
    }
    for fix in result.fixes[:1]:
        again = task.recognizer(fix.sound.render(task.clip))
        errors = [align(transcript.reference, text).errors for text in (again, transcript.text)]
        found["suggestion"] = errors[0] < errors[1] and transcript.is_restored(result.word, again)
        found["random of its size"] = (
            one_change if isinstance(fix.sound, Effect) else at_random(fix.sound, near)
        )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["curve", "fixes"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", nargs="?")
    parser.add_argument("--recognizer", default=DEFAULT_RECOGNIZER)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--count", type=int, help="20 clips, or 30 errors")
    parser.add_argument("--costed", type=int, default=4)
    parser.add_argument("--skip", default="1284-1181-0015", help="the clip on which the method was developed")
    options = parser.parse_args()
    options.count = options.count or (20 if options.what == "curve" else 30)
    done = json.loads(options.log.read_text()) if options.log.exists() else []
    measure = curve_rows if options.what == "curve" else fix_rows
    for rows in measure(options, load_recognizer(options.recognizer), done):
        done += rows
        options.log.write_text(json.dumps(done, default=float))
    table = pd.DataFrame(done).drop(columns=["id", "error"], errors="ignore").astype(float)
    print(table.describe().T[["count", "mean", "min", "max"]].round(3))
