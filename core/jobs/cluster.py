"""Units on a dask.distributed cluster, whose workers need no disk in common with this machine.

A unit's work travels as bytes, in which a model is only a name. Earmark's own code and each model's files are
shipped once, and reach the workers that join later too.
"""

import hashlib
import io
import pickle
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import EarmarkError, import_extra
from ..models.classifier import Classifier
from ..models.identity import fingerprint, model_files, recorded_files
from ..models.recognizer import NamedRecognizer
from ..models.sources import BUNDLED, is_python_source, local_path
from ..progress import Progress
from ..storage.files import read_bytes
from ..storage.workspace import ASSETS, PROJECT
from ..units import Failed, Pool, Work
from .remote import TRIAL_SOUND, Shipped, agree, checksum, classifier_for, recognizer_for, trial_answer
from .secret_files import may_be_secret

_PACKAGE = __name__.removesuffix(".jobs.cluster")  # core, or earmark.core once installed
_NEEDED = ("core/**/*.py", "assets/models/*/*", "assets/ranking/p*", TRIAL_SOUND)
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


@contextmanager
def cluster_at(address: str) -> Iterator[Pool]:
    distributed = import_extra("distributed", extra="dask", purpose="--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarmarkError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the address "
            "that it prints, such as tcp://10.0.0.5:8786."
        ) from error
    with client:
        yield _DaskPool(client, address)


class _DaskPool:
    is_local = False

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._packer = client, address, _Packer(client)
        self._has_warned = False
        _ship_code(client)
        self._count_workers()

    @property
    def width(self) -> int:
        """Twice the number of workers, so that each has its next unit waiting and never idles."""
        return max(2, 2 * self._workers)

    def start(self, work: Work[Any]) -> Any:
        module = f"{__package__}.remote"

        # A closure travels by value, so the scheduler need not import Earmark to pass it on.
        def earmark_unit(packed: bytes) -> bytes:
            return __import__(module, fromlist=["run_packed"]).run_packed(packed)

        with self._while_connected(), warnings.catch_warnings():
            # Data scattered beforehand, as Dask advises, would die with a worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(earmark_unit, self._packer.pack(work), pure=False)

    def finish_one(self, started: Mapping[int, Any], progress: Progress) -> tuple[int, Any]:
        import distributed

        with self._while_connected():
            while not (done := [number for number, future in started.items() if future.done()]):
                progress("Waiting for the cluster", 0, 1)
                with suppress(TimeoutError), self._client.as_current():
                    distributed.wait(list(started.values()), _POLL_SECONDS, "FIRST_COMPLETED")
                self._count_workers()
            future = started[done[0]]
            if error := future.exception():
                return done[0], Failed(
                    EarmarkError(f"The cluster could not run it. {type(error).__name__}: {error}")
                )
            return done[0], pickle.loads(future.result())

    def _count_workers(self) -> None:
        self._workers = len(self._client.nthreads())
        if not (self._workers or self._has_warned):
            self._has_warned = True
            print(f"Waiting for a worker. Start one with: dask worker {self._address}", file=sys.stderr)

    @contextmanager
    def _while_connected(self) -> Iterator[None]:
        try:
            yield
        except EarmarkError:
            raise
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise EarmarkError(
                f"Lost the scheduler at {self._address}. Repeat the command to go on from what is saved."
            ) from error


class _Packer:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._shipped = cache(self._ship)
        self._tried: dict[Hashable, Shipped] = {}

    def pack(self, work: Any) -> bytes:
        reduce = self._reduce

        class Pickler(pickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                return reduce(value)

        Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(work)
        return buffer.getvalue()

    def _reduce(self, value: Any) -> Any:
        if isinstance(value, Classifier):
            if not value.spec.fingerprint:
                raise EarmarkError("A cluster needs a model with a name or a file, such as mine.py:model.")
            return classifier_for, (self._with_trial(value, value.spec.source, value.spec), value.spec)
        if isinstance(value, NamedRecognizer):
            shipped = self._with_trial(value, value.source, value.source)
            return recognizer_for, (shipped, value.language, value.full_precision)
        return NotImplemented

    def _with_trial(self, model: Classifier | NamedRecognizer, source: str, key: Hashable) -> Shipped:
        if key not in self._tried:
            answer = trial_answer(model) if is_python_source(source) else None
            repeats = answer and agree(trial_answer(model), answer)  # a random answer proves nothing
            self._tried[key] = replace(self._shipped(source), trial=answer if repeats else None)
        return self._tried[key]

    def _ship(self, source: str) -> Shipped:
        if source in BUNDLED or not (path := local_path(source)):
            return Shipped(source, revision=fingerprint(source))
        home, files = path if path.is_dir() else path.parent, model_files(source)
        read = {*files, *filter(Path.is_file, recorded_files(source, "loading"))}
        secret = {file for file in read - {path} if may_be_secret(file, home)}
        sent, kept = sorted({*files} - secret), sorted({*files} & secret)
        for what, listed in (("Sending to the cluster", sent), ("Not sending what may hold a secret", kept)):
            if names := [file.relative_to(home).as_posix() for file in listed]:
                print(f"{what}, from {home}: {', '.join(names)}", file=sys.stderr)
        folder = _ship_files(self._client, sent, path.parent)
        if not is_python_source(source):
            return Shipped(source, f"{folder}/{path.name}")
        # A secret has no checksum: a short one could be guessed from it, and a worker may have its own.
        checksums = tuple((str(file), checksum(file)) for file in sorted(read - secret))
        return Shipped(source, f"{folder}/{Path(source).name}", checksums)


def _ship_code(client: Any) -> None:
    """Send Earmark's own code, so that a worker runs this very version and needs only the dependencies."""
    package = _PACKAGE

    def put_on_path(folder: Path) -> None:
        import sys

        if sys.path[0] != str(folder):
            sys.path.insert(0, str(folder))
            for name in [each for each in sys.modules if each.split(".")[0] == package.split(".")[0]]:
                del sys.modules[name]

    files = (file for pattern in _NEEDED for file in PROJECT.glob(pattern))
    _ship_files(client, files, ASSETS.parents[package.count(".")], name="earmark", then=put_on_path)


def _ship_files(
    client: Any,
    files: Iterable[Path],
    root: Path,
    *,
    name: str = "",
    then: Callable[[Path], None] | None = None,
) -> str:
    """Send files to every worker, and return the name of their folder within the worker's own.

    Files sent later under the same `name` replace these.
    """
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
