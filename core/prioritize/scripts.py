"""A ranking that went to the studio, kept as it was: later results would rank the sentences anew."""

import json
from pathlib import Path

import pandas as pd

from ..errors import EarmarkError
from ..storage.files import digest_of, read_document, write_document
from ..storage.workspace import owner_folder

_FORMAT = ("ranking", 1)


def rankings_folder(owner: str) -> Path:
    return owner_folder(owner) / "rankings"


def keep_ranking(script: pd.DataFrame, name: str, owner: str) -> Path:
    """`name` says which sentences it was drawn from. The same script is kept once."""
    rows = json.loads(script.to_json(orient="records"))
    path = rankings_folder(owner) / f"{digest_of(rows)}.json"
    write_document(path, *_FORMAT, {"name": name, "rows": rows})
    return path


def load_ranking(path: Path) -> tuple[str, pd.DataFrame]:
    body = read_document(path, *_FORMAT)
    try:
        return body["name"], pd.DataFrame(body["rows"])
    except (KeyError, ValueError) as error:
        raise EarmarkError(f"{path} is damaged.") from error
