import json
import os
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty workspace."""
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def corpora():
    """The folder of real recordings and transcripts, which is not part of the repository."""
    folder = Path(os.environ.get("EARMARK_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("no real corpora: set EARMARK_CORPORA")
    return folder


@pytest.fixture
def earmark(capsys):
    """Run a command in this process. The result has `code`, `out`, `err` and `json()`."""
    from core.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A web server for the files put in its `folder`, at its `url`."""
    folder = tmp_path / "mirror"
    folder.mkdir()

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """Small, with random weights: enough to tell a low tone from a high one."""
    import torch
    import transformers as tf

    folder = tmp_path_factory.mktemp("backbones")
    torch.manual_seed(0)
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    tf.WhisperModel(
        tf.WhisperConfig(d_model=32, encoder_layers=1, decoder_layers=1, **heads)
    ).save_pretrained(folder / "whisper")
    tf.WhisperFeatureExtractor().save_pretrained(folder / "whisper")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    tf.Wav2Vec2Model(tf.Wav2Vec2Config(conv_dim=[32] * 7, **sizes)).save_pretrained(folder / "wav2vec2")
    tf.Wav2Vec2FeatureExtractor().save_pretrained(folder / "wav2vec2")
    return folder
