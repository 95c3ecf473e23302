"""Files for every worker, including those that join later: Earmark itself, and the user's models."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...storage.files import read_bytes
from ...storage.workspace import ASSETS, PROJECT

_PACKAGE = __name__.removesuffix(".jobs.cluster.shipping")  # core, or earmark.core once installed
_NEEDED = ("core/**/*.py", "assets/models/*/*", "assets/ranking/p*")


def ship_code(client: Any) -> None:
    """So a worker runs this very version, and needs only the dependencies."""
    package = _PACKAGE

    def put_on_path(folder: Path) -> None:
        import sys

        if sys.path[0] != str(folder):
            sys.path.insert(0, str(folder))
            for name in [each for each in sys.modules if each.split(".")[0] == package.split(".")[0]]:
                del sys.modules[name]

    files = (file for pattern in _NEEDED for file in PROJECT.glob(pattern))
    ship(client, files, ASSETS.parents[package.count(".")], name="earmark", then=put_on_path)


def ship(
    client: Any,
    files: Iterable[Path],
    root: Path,
    *,
    name: str = "",
    then: Callable[[Path], None] | None = None,
) -> str:
    """Gives the name of their folder, within each worker's own. A later parcel of one `name` replaces it."""
    import distributed

    contents = {file.relative_to(root).as_posix(): read_bytes(file) for file in sorted(files)}
    digest = hashlib.sha256()
    for path, data in contents.items():
        digest.update(path.encode())
        digest.update(data)
    folder_name = f"earmark-{digest.hexdigest()[:24]}"

    # A local class travels by value, to a worker that cannot import Earmark yet.
    class Parcel(distributed.WorkerPlugin):
        def setup(self, worker: Any) -> None:
            folder = Path(worker.local_directory, folder_name)
            for path, data in contents.items():
                if not (folder / path).exists():
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(data)
            if then:
                then(folder)

    Parcel.idempotent = not name
    client.register_plugin(Parcel(), name=name or folder_name)
    return folder_name
