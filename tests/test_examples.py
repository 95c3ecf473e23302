import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("example", ["spectrogram_cnn", "mfcc_sklearn"])
def test_the_wrapped_model_is_shown_to_listen_to_the_beep(earmark, tmp_path, example):
    subprocess.run([sys.executable, EXAMPLES / "beeps.py"], cwd=tmp_path, check=True)
    model = f"{EXAMPLES / example}.py:model"
    result = earmark(
        "explain", tmp_path / "beep.wav", "--model", model, "--truth", "1.2-1.5", "--queries", 300, "--json"
    ).json()
    assert result["target"] == "beep"
    assert result["auc"] > 0.95
    assert result["warnings"] == []
