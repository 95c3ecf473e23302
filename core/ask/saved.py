"""A model's answers, saved for later runs. They only save work, so whatever is damaged counts as absent."""

import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .answer import Answer

_SETUP = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, run TEXT, answer BLOB, checksum INTEGER);
"""
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


@dataclass(frozen=True)
class Saved:
    """One model's answers in an SQLite file. Each is marked with the `run` that saved it."""

    path: Path
    run: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    def get(self, keys: Sequence[bytes]) -> dict[bytes, tuple[str, Answer]]:
        """Those of the answers that are there, each with the run that saved it."""
        found = {}
        for key, run, packed, checksum in self._execute("SELECT * FROM answers WHERE key = ?", zip(keys)):
            if isinstance(packed, bytes) and zlib.crc32(key + packed) == checksum:
                shape, values, text = msgspec.msgpack.decode(packed)
                found[key] = run, Answer(np.frombuffer(values, np.float32).reshape(shape), text)
        return found

    def add(self, answers: Mapping[bytes, Answer]) -> None:
        rows = []
        for key, each in answers.items():
            packed = msgspec.msgpack.encode([each.rows.shape, each.rows.astype("f4").tobytes(), each.text])
            rows.append((key, self.run, packed, zlib.crc32(key + packed)))
        self._execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def _execute(self, statement: str, rows: Iterable[Sequence[object]]) -> list[Any]:
        """Run a statement for each row, in one transaction. A damaged file is dropped."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as database, database:
                database.executescript(_SETUP)
                return [found for row in rows for found in database.execute(statement, row)]
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "") in _DAMAGED:
                self.clear()
            return []
