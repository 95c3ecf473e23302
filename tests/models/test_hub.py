from types import SimpleNamespace

import huggingface_hub
import pytest

from core.errors import EarmarkError
from core.models.hub import TOKENIZER, from_pretrained


@pytest.mark.parametrize("online", [True, False])
def test_a_model_whose_encoder_alone_is_cached_is_never_loaded_without_its_tokenizer(monkeypatch, online):
    cached = {"config.json": "path"}

    def load(source, local_files_only=False, **_):
        if online and not local_files_only:
            cached[TOKENIZER] = "path"
        return "whole" if TOKENIZER in cached else "empty"

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda source, file: cached.get(file))
    loader = SimpleNamespace(from_pretrained=load)
    if online:
        assert from_pretrained(loader, "some/model", needs=TOKENIZER) == "whole"
    else:
        with pytest.raises(EarmarkError, match="network connection"):
            from_pretrained(loader, "some/model", needs=TOKENIZER)
