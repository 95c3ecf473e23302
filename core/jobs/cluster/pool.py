"""The Pool that a `--scheduler` address stands for."""

import pickle
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ...errors import EarmarkError, import_extra
from ...progress import Progress
from ...units import Failed, Pool, Work
from .packing import Packer
from .shipping import ship_code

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
        self._client, self._address, self._packer = client, address, Packer(client)
        self._has_warned = False
        ship_code(client)
        self._count_workers()

    @property
    def width(self) -> int:
        """A worker's next unit waits at its side, so that it never idles."""
        return max(2, 2 * self._workers)

    def start(self, work: Work[Any]) -> Any:
        module = f"{__package__}.working"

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
