"""The GPU check, which needs no download: `python -m tests.speed.device`.

It times the paper's 3,000 queries on networks the size of wav2vec2-base and AST, with random weights, beside
plain float32 batches. It fails if the device's answers differ from the CPU's.
"""

import argparse
import os
import tempfile

import numpy as np
import torch
import transformers as tf

from core.api import Clip, load_model
from core.ask.asker import Asker

from .queries import papers_masks, plain_logits, timed, tuned_logits

NETWORKS = {
    "wav2vec2-base": (tf.Wav2Vec2ForSequenceClassification, tf.Wav2Vec2Config, tf.Wav2Vec2FeatureExtractor),
    "AST": (tf.ASTForAudioClassification, tf.ASTConfig, tf.ASTFeatureExtractor),
}
COMPARED = 8


def check(name, folder, count):
    network, config, extractor = NETWORKS[name]
    torch.manual_seed(0)
    network(config(num_labels=10)).save_pretrained(folder)
    extractor().save_pretrained(folder)
    rng, model = np.random.default_rng(0), load_model(folder)
    clip = Clip(0.1 * rng.standard_normal(80_000) * rng.random(50).repeat(1600), 16_000)
    queries = papers_masks(clip, count)
    half = Asker(model).half_agrees(clip, queries[-COMPARED:])  # which also sets up the kernels
    plain, plain_seconds = timed(plain_logits, model, clip, queries)
    tuned, tuned_seconds = timed(tuned_logits, model, clip, queries, half)
    agreement = np.corrcoef((plain - plain.mean(0)).ravel(), (tuned - tuned.mean(0)).ravel())[0, 1]
    print(
        f"{name} on {model.device}, {count} queries: {tuned_seconds:.2f} s (16 bits: {half}) "
        f"against {plain_seconds:.2f} s, correlated at {agreement:.4f}"
    )
    assert agreement > 0.99
    return plain[:COMPARED], clip, queries[:COMPARED]


def main(queries):
    with tempfile.TemporaryDirectory() as root:
        on_device = {name: check(name, f"{root}/{name}", queries) for name in NETWORKS}
        os.environ["EARMARK_DEVICE"] = "cpu"
        for name, (logits, clip, asked) in on_device.items():
            difference = np.abs(plain_logits(load_model(f"{root}/{name}"), clip, asked) - logits).max()
            print(f"{name}: largest difference from the CPU's logits {difference:.2g}")
            assert difference < 0.02


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=3000)
    main(parser.parse_args().queries)
