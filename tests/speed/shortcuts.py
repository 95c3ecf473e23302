"""The audits against planted cues: `python -m tests.speed.shortcuts CORPORA [--development]`.

For each case of `held_out_cases.py`, a small network is trained with the cue planted. Giving the known cue to
other classes says whether it relies on it. Then it is audited blind, and so are its clips without it. Each
outcome is saved in the workspace, so a stopped run goes on. `--development` runs `planted_cases.py` instead.
"""

import argparse
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import torch

from core.api import load_audio, load_model
from core.api.audit import audit
from core.audio.codec import encode_audio
from core.audit.model.spectra import mel_bands
from core.corpora.local import RATE, Corpora
from core.models.features import power_spectrum
from core.models.target import target_of
from core.report.audit.model import title
from core.storage.files import digest_of, write_atomic
from core.storage.workspace import workspace
from tests.asking import logits_of

from . import held_out_cases, planted_cases
from .planted_cases import GENERAL, RELIES, in_studio, is_true_of, labelled_at_random, planted

BANDS, WIDTH, STEPS, BATCH, HOSTS = 48, 32, 300, 16, 40
FILTERS = torch.from_numpy(mel_bands(np.eye(257), RATE, BANDS)).float()


class Network(torch.nn.Module):
    """Convolutions over a log-mel spectrogram. Their mean, their maximum and the length decide."""

    def __init__(self, classes):
        super().__init__()
        self.first = torch.nn.Conv1d(2 * BANDS, WIDTH, 3, padding=1)
        self.second = torch.nn.Conv1d(WIDTH, WIDTH, 3, padding=2, dilation=2)
        self.head = torch.nn.Linear(2 * WIDTH + 1, classes)

    def forward(self, spectrograms, is_real):
        detail = spectrograms - torch.nn.functional.avg_pool2d(
            spectrograms, (5, 1), 1, (2, 0), count_include_pad=False
        )
        spectrograms = torch.cat([spectrograms, 3 * detail], dim=1)  # or it would hardly hear a faint tone
        heard = self.second(self.first(spectrograms).relu() * is_real).relu() * is_real
        frames = is_real.sum(dim=2)
        return self.head(
            torch.cat([heard.sum(dim=2) / frames, heard.amax(dim=2), 4 * (frames / 130).log()], 1)
        )


def spectrogram(waveforms):
    padded = torch.nn.functional.pad(waveforms, (0, max(0, 1024 - waveforms.shape[1])))
    return ((power_spectrum(padded, 512, 320) @ FILTERS + 1e-7).log().transpose(1, 2) + 6) / 3


def trained(fixed, case, recordings, seed, path, corpora):
    """The model counts the waveforms that it is given."""
    labels = sorted({each.label for each in recordings})
    torch.manual_seed(seed)
    network = Network(len(labels))
    if not path.exists():
        clips = (planted(fixed.with_cue, case, each, seed, False, corpora)[0] for each in recordings)
        heard = [spectrogram(torch.from_numpy(clip.samples)[None])[0].T for clip in clips]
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
    """Gives each clip's cue."""
    cues, rows = {}, ["file,label,speaker"]
    for each in recordings:
        clip, cues[f"{each.name}.wav"] = made(each)
        write_atomic(folder / f"{each.name}.wav", encode_audio(clip.samples, RATE, subtype="FLOAT"))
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


def of_model(fixed, case, base, seed, folder, corpora):
    train, audited = fixed.recordings(base, corpora)
    cues = write_clips(
        lambda each: planted(fixed.with_cue, case, each, seed, True, corpora), audited, folder / "clips"
    )
    function = trained(fixed, case, train, seed, folder / "weights.pt", corpora)
    model, counted = load_model(function), folder / "queries.txt"
    model = replace(model, spec=replace(model.spec, fingerprint=digest_of(str(folder))))  # so steps are saved
    function.queries = int(counted.read_text()) if counted.exists() else 0
    try:
        result = audit(folder / "clips", model)
    finally:
        counted.write_text(str(function.queries))
    findings = result.findings
    outcome = {
        "accuracy": result.accuracy,
        "queries a class": (function.queries - len(audited)) / len(result.labels),
        "suspicious": sum(each.is_suspicious for each in findings),
        "findings": [f"{'SUSPICIOUS ' * f.is_suspicious}{title(f)}: {f.effect:.2f}" for f in findings],
    }
    if case:
        is_true = [is_true_of(each.suspect, case, cues) for each in findings]
        # A cause is given by a named finding of the class that is at the top, or is called suspicious.
        wrong = [
            each.suspect.about
            for place, each in enumerate(findings)
            if each.suspect.label == case.label and each.suspect.kind not in GENERAL
            if not is_true[place] and (each.is_suspicious or not place)
        ]
        outcome |= {
            "reliance": reliance(fixed, case, model, audited, seed, corpora),
            "top": any(is_true[:1]),
            "top and suspicious": any(is_true[:1]) and findings[0].is_suspicious,
            "wrong cause": bool(wrong),
        }
    return outcome


def of_data(case, made, recordings, folder):
    write_clips(made, recordings, folder / "clips")
    findings = audit(folder / "clips").findings
    listed = {"findings": [f"{each.label}, {each.kind}: {each.auc:.2f}" for each in findings]}
    if not case:
        return listed | {"alarm": bool(findings)}
    # Words and moods differ in length by themselves, which is no credit for another cue.
    kinds = {each.kind for each in findings if each.label == case.label} - ({"length"} - {*case.kinds})
    return listed | {"caught": bool(kinds)}


def runs(fixed, corpora):
    """By part and name: a function of the folder to work in. `fixed` is a module of cases."""
    first_seed, of_base = (
        200 if fixed is held_out_cases else 0,
        cache(lambda base: fixed.recordings(base, corpora)[1]),
    )
    for seed, case in enumerate(fixed.CASES, first_seed):
        yield (
            "planted",
            str(case),
            lambda folder, c=case, s=seed: of_model(fixed, c, c.base, s, folder, corpora),
        )
        yield (
            "planted data",
            str(case),
            lambda folder, c=case, s=seed: of_data(
                c, lambda each: planted(fixed.with_cue, c, each, s, True, corpora), of_base(c.base), folder
            ),
        )
    for base, seed in fixed.CLEAN_MODELS:
        yield (
            "clean",
            f"{base}_{seed}",
            lambda folder, b=base, s=seed: of_model(fixed, None, b, s, folder, corpora),
        )
    for source, by, seed in fixed.CLEAN_DATA:

        def clean(folder, source=source, by=by, seed=seed):
            if by == "true":
                return of_data(None, lambda each: (in_studio(each, seed), None), of_base(source), folder)
            drawn = labelled_at_random(source, by, seed, corpora)
            return of_data(None, lambda each: (load_audio(each.path).at_rate(RATE), None), drawn, folder)

        yield "clean data", f"{source}_{by}_{seed}", clean


def main(root, development, part, only):
    fixed, outcomes = planted_cases if development else held_out_cases, {}
    for kind, name, run in runs(fixed, Corpora([root])):
        if (part and kind not in part) or (only and not any(each in name for each in only)):
            continue
        folder = workspace() / "planted" / ("development" if development else "held-out") / name
        if not (saved := folder / f"{kind}.json").exists():
            write_atomic(saved, json.dumps(run(folder)).encode())
        outcome = outcomes.setdefault(kind, {})[name] = json.loads(saved.read_bytes())
        print(f"{kind}, {name}", *outcome.pop("findings"), sep="\n    ", flush=True)
    for kind, rows in outcomes.items():
        table = pd.DataFrame(rows.values(), list(rows))
        print(f"\n{kind}\n{table.round(2).to_string()}")
        counted = table[table["reliance"] >= RELIES] if "reliance" in table else table
        print(f"Of {len(counted)}:", counted.select_dtypes([bool, int]).sum().to_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", metavar="CORPORA")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--part", action="append", choices=["planted", "planted data", "clean", "clean data"])
    parser.add_argument("--only", action="append", help="a part of a case's name")
    main(**vars(parser.parse_args()))
