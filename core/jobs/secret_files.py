"""Which of a model's files may hold a password or a key, and so never leave this machine."""

import re
from pathlib import Path

from ..models.identity import WEIGHT_SUFFIXES
from ..storage.files import read_bytes

# Tokens are often pickled, so those suffixes prove nothing.
_ONLY_WEIGHTS = tuple(set(WEIGHT_SUFFIXES) - {".pkl", ".pickle", ".bin"})
_SECRET_NAME = re.compile(
    r"""^\. | ^id_(rsa|ecdsa|ed25519) | \.(env|pem|p12|pfx)$
    | (?<![a-z])(secrets?|credentials?|creds|passw(or)?ds?)(?![a-z])
    | (?<![a-z])(token|(api)?key)(\.|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_SETTING = re.compile(
    rb"""PRIVATE\ KEY----- | ://[^\s:/"]+:[^\s@/"]+@
    | (secret|password|(api|access|secret|private)[_-]?key|(\b|access_|api_|auth_|hf_|refresh_)token)
      ["']?[ ]*[:=][ ]*["']?[\w./+-]{8}""",
    re.IGNORECASE | re.VERBOSE,
)
_SETTINGS_BELOW_BYTES = 100_000


def may_be_secret(file: Path, folder: Path) -> bool:
    """Judge a file by its path within the model's `folder`, and settings by their content too."""
    if file.name.lower().endswith(_ONLY_WEIGHTS):
        return False
    if any(
        map(
            _SECRET_NAME.search,
            file.relative_to(folder).parts if file.is_relative_to(folder) else [file.name],
        )
    ):
        return True
    is_settings = file.suffix != ".py" and file.stat().st_size < _SETTINGS_BELOW_BYTES
    return is_settings and bool(_SECRET_SETTING.search(read_bytes(file)))
