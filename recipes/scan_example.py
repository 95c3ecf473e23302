"""Records the example scan, of the bundled clips played in turn: python -m recipes.scan_example"""

import numpy as np
import soundfile

from core.audio.codec import load_audio
from core.audio.labels import read_labels
from core.explain.demos import DEMOS
from core.models.spec import ModelSpec
from core.requests import Context
from core.scan.example import AUDIO, EXAMPLE, at_path
from core.scan.request import ScanRequest
from core.scan.result import SCANS
from core.storage.workspace import ASSETS

RATE, PAUSE_SECONDS, SENTENCES = 16_000, 2, 36
MODEL, LABEL = ModelSpec("keyword", window_seconds=2, hop_seconds=1), "little"


def record() -> None:
    """Join the example's clips. The sentences with "little" are heard twice, the second time more quietly."""
    rng = np.random.default_rng(0)
    clips = [(demo.audio, 1.0) for demo in DEMOS] + [(e.audio, 0.3) for e in DEMOS if e.model == MODEL.source]
    others = sorted((ASSETS / "clever-hans" / "sentences").glob("*.ogg"))
    clips += [(others[at], 1.0) for at in rng.choice(len(others), SENTENCES, replace=False)]
    lines, elapsed = [], 0.0
    AUDIO.parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(AUDIO, "w", RATE, 1, "OPUS", compression_level=0.92) as out:
        for path, gain in (clips[at] for at in rng.permutation(len(clips))):
            if (labels := path.with_suffix(".txt")).exists():
                own = (
                    each for each in read_labels(labels).for_clip(path.name).regions if each.label == LABEL
                )
                lines += [f"{elapsed + each.start:.3f}\t{elapsed + each.end:.3f}\t{LABEL}\n" for each in own]
            samples = np.pad(gain * load_audio(path).at_rate(RATE).samples, (0, PAUSE_SECONDS * RATE))
            out.write(samples + 0.001 * rng.standard_normal(len(samples)))
            elapsed += len(samples) / RATE
    AUDIO.with_suffix(".txt").write_text("".join(lines))


if __name__ == "__main__":
    record()
    request = ScanRequest((AUDIO,), MODEL, (LABEL,), (AUDIO.with_suffix(".txt"),), alarms_per_hour=60)
    SCANS.save(at_path(request.run(Context()), AUDIO.name), EXAMPLE)
