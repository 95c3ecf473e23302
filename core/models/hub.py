"""Loading from a transformers folder or the Hugging Face hub, with failures explained."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import EarmarkError

TOKENIZER = "tokenizer_config.json"


def from_pretrained(loader: Any, source: str, *, needs: str = "config.json", **options: Any) -> Any:
    """`loader.from_pretrained(source)`, from the local cache if it is there. No remote code runs.

    Pass `use_safetensors=True` for weights, so that no pickle is loaded. `needs` names a file that the
    cache may lack, as when a probe fetched only an encoder: transformers would quietly load without it.
    """
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    load = partial(loader.from_pretrained, source, trust_remote_code=False, **options)
    with suppress(Exception):
        if _has(source, needs):
            return load(local_files_only=True)
    try:
        loaded = load()
        if not _has(source, needs):
            raise OSError(f"{needs} could not be downloaded")
    except Exception as error:
        raise EarmarkError(_advice(source, error)) from error
    return loaded


def _has(source: str, file: str) -> bool:
    """A file that the hub is known not to have counts too."""
    from huggingface_hub import try_to_load_from_cache

    return Path(source).is_dir() or try_to_load_from_cache(source, file) is not None


def _advice(source: str, error: Exception) -> str:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    if Path(source).is_dir():
        return f"The folder {source} is not a usable transformers model with safetensors weights: {cause}"
    return (
        f"Cannot get the model {source!r} from huggingface.co. Check its name and your network connection, "
        f"or download it elsewhere and name its folder. ({cause})"
    )
