"""The audits against planted cues: `python -m tests.speed.shortcuts CORPORA [--development]`.

For each case of `held_out_cases.py`, a small network is trained with the cue planted. Giving the known cue to
other classes says whether it relies on it. Then it is audited blind. If the cue is found, the training clips
are balanced, and a new network is trained on them. Each outcome is saved in the workspace, so a stopped
run goes on. `--development` runs `planted_cases.py` instead.
"""

import argparse
import json
from itertools import islice

import numpy as np
import pandas as pd
import soundfile
import torch

from core.api import load_model
from core.api.audit import audit, balance
from core.audit.model.spectra import mel_bands
from core.audit.verdict import BAD_FILES, causes_of
from core.corpora.clip_reader import read_clips
from core.corpora.local import RATE, Corpora
from core.models.features import power_spectrum
from core.models.target import target_of
from core.report.audit.balanced import notes_in
from core.storage.files import write_atomic
from core.storage.workspace import workspace
from tests.asking import logits_of

from . import held_out_cases, planted_cases
from .planted_cases import GENERAL, in_studio, is_true_of, planted

BANDS, WIDTH, STEPS, BATCH, HOSTS = 48, 32, 300, 16, 40
FILTERS = torch.from_numpy(mel_bands(np.eye(257), RATE, BANDS)).float()
SMOOTHING = torch.nn.functional.normalize(torch.ones(BANDS, BANDS).triu(-2).tril(2), p=1)


class Network(torch.nn.Module):
    """Convolutions over a log-mel spectrogram. Their mean, their maximum and the length decide."""

    def __init__(self, classes):
        super().__init__()
        self.first = torch.nn.Conv1d(2 * BANDS, WIDTH, 3, padding=1)
        self.second = torch.nn.Conv1d(WIDTH, WIDTH, 3, padding=2, dilation=2)
        self.head = torch.nn.Linear(2 * WIDTH + 1, classes)

    def forward(self, spectrograms, is_real):
        detail = spectrograms - SMOOTHING @ spectrograms
        spectrograms = torch.cat([spectrograms, 3 * detail], dim=1)  # or it would hardly hear a faint tone
        heard = self.second(self.first(spectrograms).relu() * is_real).relu() * is_real
        frames = is_real.sum(dim=2)
        return self.head(
            torch.cat([heard.sum(dim=2) / frames, heard.amax(dim=2), 4 * (frames / 130).log()], 1)
        )


def spectrogram(waveforms):
    padded = torch.nn.functional.pad(waveforms, (0, max(0, 1024 - waveforms.shape[1])))
    return ((power_spectrum(padded, 512, 320) @ FILTERS + 1e-7).log().transpose(1, 2) + 6) / 3


def trained(folder, seed, path):
    """The model counts the waveforms that it is given."""
    recordings = read_clips(folder, "needed").clips
    labels = sorted({each.label for each in recordings})
    torch.manual_seed(seed)
    network = Network(len(labels))
    if not path.exists():
        clips = (soundfile.read(folder / each.name, dtype="float32")[0] for each in recordings)
        heard = [spectrogram(torch.from_numpy(samples)[None])[0].T for samples in clips]
        truth = torch.tensor([labels.index(each.label) for each in recordings])
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEPS)
        for rows in torch.multinomial(1 / truth.bincount()[truth], STEPS * BATCH, True).split(BATCH):
            batch = torch.nn.utils.rnn.pad_sequence([heard[row] for row in rows], True).transpose(1, 2)
            is_real = batch.any(dim=1, keepdim=True).float()
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(batch, is_real), truth[rows]).backward()
            optimizer.step()
            schedule.step()
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(network.state_dict(), path)
    network.load_state_dict(torch.load(path))

    def model(waveforms):
        model.queries += len(waveforms)
        heard = spectrogram(torch.from_numpy(waveforms))
        return network(heard, torch.ones(len(heard), 1, heard.shape[2]))

    model.labels, model.queries = labels, 0
    return model


def write_clips(made, recordings, folder):
    """Write the clips and their table, unless that is there, and give each clip's cue."""
    cues, rows, is_written = {}, ["file,label,speaker"], (folder / "metadata.csv").exists()
    folder.mkdir(parents=True, exist_ok=True)
    for each in recordings:
        clip, cues[f"{each.name}.wav"] = made(each)
        if not is_written:
            soundfile.write(folder / f"{each.name}.wav", clip.samples, RATE, "FLOAT")
        rows.append(f"{each.name},{each.label},{each.speaker}")
    write_atomic(folder / "metadata.csv", "\n".join(rows).encode())
    return cues


def reliance(fixed, case, model, recordings, seed, corpora):
    target, others = (
        target_of(model.spec, len(model.labels), case.label),
        [r for r in recordings if r.label != case.label],
    )
    hosts = [in_studio(each, seed) for each in others[:: -(-len(others) // HOSTS)]]
    pairs = [(fixed.with_cue(case, each, True, corpora)[0], each) for each in hosts]
    return float(
        np.mean([[target.value(logits_of(model, clip)) for clip in pair] for pair in pairs], axis=0) @ [1, -1]
    )


def prepared(fixed, case, base, seed, folder, corpora):
    """The audited recordings, their cues, and a model that was trained with the cue."""
    train, audited = fixed.recordings(base, corpora)
    if not (folder / "weights.pt").exists():
        write_clips(lambda e: planted(fixed.with_cue, case, e, seed, False, corpora), train, folder / "train")
    cues = write_clips(
        lambda e: planted(fixed.with_cue, case, e, seed, True, corpora), audited, folder / "clips"
    )
    return audited, cues, trained(folder / "train", seed, folder / "weights.pt")


def of_model(fixed, case, base, seed, folder, corpora):
    audited, cues, function = prepared(fixed, case, base, seed, folder, corpora)
    result = audit(folder / "clips", model := load_model(function))
    causes = [each for each in causes_of(result) if each.kind not in BAD_FILES]
    outcome = {
        "accuracy": result.accuracy,
        "queries a class": (function.queries - len(audited)) / len(result.labels),
        "grade": result.grade,
        "findings": [f"{row['grade']}: {row['title']}" for row in result.to_dict()["findings"]],
    }
    if not case:
        return outcome

    def is_true(cause):
        if cause.finding:
            return is_true_of(cause.finding.suspect, case, cues)
        return cause.label == case.label and {"level": "loudness"}.get(cause.kind, cause.kind) in case.kinds

    # A cause is given by a named finding of the class that is at the top, or is graded as trouble.
    wrong = [
        each
        for place, each in enumerate(causes)
        if each.finding and each.label == case.label and each.kind not in GENERAL
        if not is_true(each) and (each.grade == "trouble" or not place)
    ]
    outcome |= {
        "reliance": reliance(fixed, case, model, audited, seed, corpora),
        "top": any(map(is_true, causes[:1])),
        "wrong cause": bool(wrong),
    }
    if any(is_true(each) for each in causes):
        if not (folder / "balanced").exists():
            balance(folder / "train", result, folder / "balanced")
        outcome["warned"] = any("new recordings" in each for each in notes_in(folder / "balanced"))
        cured = load_model(trained(folder / "balanced", seed, folder / "cured.pt"))
        outcome["after balancing"] = reliance(fixed, case, cured, audited, seed, corpora)
    return outcome


def runs(fixed):
    """Each one's name, case, base and seed. A clean model follows every second case."""
    first_seed, clean = 400 if fixed is held_out_cases else 0, iter(fixed.CLEAN_MODELS)
    for number, case in enumerate(fixed.CASES):
        yield str(case), case, case.base, first_seed + number
        for base, seed in islice(clean, number % 2):
            yield f"clean_{base}_{seed}", None, base, seed


def main(root, development, only):
    fixed, corpora, outcomes = planted_cases if development else held_out_cases, Corpora([root]), {}
    for name, case, base, seed in runs(fixed):
        if only and not any(each in name for each in only):
            continue
        folder = workspace() / "planted" / ("development" if development else "held-out") / name
        if not (saved := folder / "outcome.json").exists():
            write_atomic(saved, json.dumps(of_model(fixed, case, base, seed, folder, corpora)).encode())
        outcome = outcomes[name] = json.loads(saved.read_bytes())
        print(name, *outcome.pop("findings"), outcome, sep="\n    ", flush=True)
    print(pd.DataFrame(outcomes.values(), list(outcomes)).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", metavar="CORPORA")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--only", action="append", help="a part of a case's name")
    main(**vars(parser.parse_args()))
