"""How well the default explanation finds "little" in real speech.

    python -m tests.speed.keyword_auc TEST_CLEAN LABELS [--model keyword] [--clips 10]

It takes the shortest clips of the label file in which the model hears the word, and resumes if stopped.
"""

import argparse
from pathlib import Path

import numpy as np

from core.api import explain, load_audio, load_model
from core.audio.labels import read_labels
from core.corpora.local import audio_files
from tests.asking import logits_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels")
    parser.add_argument("--model", default="keyword")
    parser.add_argument("--clips", type=int, default=10)
    options = parser.parse_args()
    labels, model = read_labels(options.labels), load_model(options.model)
    clips = [load_audio(path) for path in audio_files(options.folder) if labels.names_clip(path.name)]
    aucs = []
    for clip in sorted(clips, key=lambda clip: clip.seconds):
        is_heard = model.labels[logits_of(model, clip).argmax()] == "little"
        auc = explain(clip, model, method="rf").auc(labels.for_clip(clip.name).regions) if is_heard else None
        outcome = f"AUC {auc:.3f}" if auc is not None else "no whole segment" if is_heard else "misclassified"
        print(f"{clip.name} {clip.seconds:.1f} s: {outcome}", flush=True)
        aucs += [] if auc is None else [auc]
        if len(aucs) == options.clips:
            break
    print(f"mean AUC {np.mean(aucs):.3f} over {len(aucs)} clips")
