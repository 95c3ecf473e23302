"""A bark in five minutes of louder sounds: `python -m tests.speed.barks CORPORA`.

It first trains a probe on other mixtures of the same recordings, so that the search is tested and not the
probe. `--model soundscape` has heard none of them, and nor has `--model yamnet`.
A bark is found if it overlaps one of the three strongest events.
"""

import argparse
from dataclasses import replace

import numpy as np
import soxr

from core.api import Clip, load_model
from core.ask.asker import Asker
from core.benchmark.mixing import BACKGROUND, DISTRACTOR, SECONDS, Mixer, render
from core.benchmark.tasks import soundscapes
from core.corpora.local import RATE, Corpora
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.models.sources import is_trained_folder
from core.models.target import TargetChoice
from core.storage.workspace import workspace
from core.training.probes import Examples, train_on

SCENES, LOUDER = 75, 2.0
HEARD_SECONDS = 1.0  # averaged over more, one bark is lost among the rest
CLIPS = {"train": 5000, "validation": 400, "test": 0}


def examples(shelf, pools, split):
    """A second of background. Half have a dog, most have a louder sound, and each is sped up or slowed."""
    mixer, length = Mixer(pools, shelf), round(HEARD_SECONDS * RATE)

    def make(number):
        rng = np.random.default_rng([number, list(CLIPS).index(split), 6])
        has_dog = bool(number % 2)
        events = ["dog"] * has_dog + [DISTRACTOR] * (rng.random() < (0.5 if has_dog else 0.9))
        parts, regions = mixer.mix(events, rng)
        layers = [(parts[:1], rng.uniform(1, 3), rng.uniform(-6, 0))]
        for event in events:
            own = [part for part, region in zip(parts[1:], regions, strict=True) if region.label == event]
            piece = own[rng.integers(len(own))]
            middle = piece.at + piece.seconds / 2 + rng.uniform(-0.35, 0.35)
            layers.append((own, middle, rng.uniform(0, 9) * (event == DISTRACTOR)))
        mix = np.zeros(length, np.float32)
        for own, middle, decibels in layers:
            around = np.pad(render(own, shelf).samples, 4 * RATE)[round((middle + 3) * RATE) :][: 2 * RATE]
            sped = soxr.resample(around, RATE * rng.uniform(0.8, 1.25), RATE)
            mix += 10 ** (decibels / 20) * sped[(len(sped) - length) // 2 :][:length]
        return Clip(mix, RATE), [has_dog]

    return Examples(CLIPS[split], make)


def detector(shelf, pools, name):
    if not is_trained_folder(folder := workspace() / "models" / f"bark-probe-{name}"):
        print(
            train_on(
                {split: examples(shelf, pools, split) for split in CLIPS}, folder, labels=["dog"], epochs=60
            )
        )
    return load_model(folder, max_seconds=HEARD_SECONDS)


def scene(mixer, rng, *events):
    parts, regions = mixer.mix([DISTRACTOR, *events], rng)
    sounds = {BACKGROUND: parts[:1], DISTRACTOR: [], "dog": []}
    for part, region in zip(parts[1:], regions, strict=True):
        sounds[region.label].append(part)
    return sounds, [region for region in regions if region.label == "dog"]


def level(parts, shelf):
    samples = render(parts, shelf).samples
    return samples[samples != 0].std()


def mixed(sounds, bark, shelf):
    """The distractor is louder than the `bark`'s level, and the background quieter."""
    louder = LOUDER * bark / level(sounds[DISTRACTOR], shelf)
    quieter = min(1, bark / level(sounds[BACKGROUND], shelf) / LOUDER)
    gains = {BACKGROUND: quieter, DISTRACTOR: louder, "dog": 1}
    parts = [replace(part, gain=part.gain * gains[kind]) for kind, each in sounds.items() for part in each]
    return render(parts, shelf).samples


def recording(shelf, pools, number, place, hears):
    """75 soundscapes in a row, each with a rooster, baby or sneeze. One also has a quieter dog.

    That one is drawn again until the model `hears` a dog in it: no search can find what the model misses.
    """
    mixer, rng, draws = Mixer(pools, shelf), np.random.default_rng([number, 5]), 0
    while True:
        sounds, regions = scene(mixer, rng, "dog")
        bark, draws = level(sounds["dog"], shelf), draws + 1
        if hears(Clip(barking := mixed(sounds, bark, shelf), RATE)):
            break
    scenes = [barking if at == place else mixed(scene(mixer, rng)[0], bark, shelf) for at in range(SCENES)]
    truth = [(SECONDS * place + each.start, SECONDS * place + each.end) for each in regions]
    return Clip(np.concatenate(scenes), RATE), truth, draws


def main(options):
    shelf = Corpora([options.corpora])
    pools, found = soundscapes._pools(options.split, shelf), 0
    model = load_model(options.model) if options.model else detector(shelf, pools, options.split)

    def hears(clip):
        rows = Asker(model).answer(clip).rows
        return TargetChoice("dog").resolve(model.spec, rows).says(rows).any()

    places = np.linspace(2, SCENES - 3, options.positions).astype(int).tolist()
    for number, place in list(enumerate(places))[options.skip :]:
        clip, truth, draws = recording(shelf, pools, options.positions * options.seed + number, place, hears)
        result = explain_clip(clip, model, Settings(), target="dog")
        top = [each for each in result.events if each.role != "against"][:3]
        is_found = any(each.start < end and start < each.end for each in top for start, end in truth)
        found += is_found
        named = ", ".join(f"{each.start:.2f}–{each.end:.2f}" for each in top)
        print(
            f"bark at {truth[0][0]:5.1f} s: {is_found} ({result.probability:.0%}; {named}), "
            f"at most {result.passes:.1f} passes, draw {draws}",
            flush=True,
        )
    print(f"found {found} of {options.positions - options.skip}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora")
    parser.add_argument("--model", help="another model with the label dog, such as soundscape")
    parser.add_argument("--split", default="test", choices=["test", "validation"])
    parser.add_argument("--positions", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1, help="of the recordings; 0 was used to find a fault")
    parser.add_argument("--skip", type=int, default=0, help="positions that were run already")
    main(parser.parse_args())
