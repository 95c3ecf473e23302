"""Long work as independent units. The same units run here, or on a cluster, and a stopped run goes on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from .errors import Cancelled, EarmarkError
from .progress import Progress, no_progress

T = TypeVar("T")
Work = Callable[[Progress], T]

HOPELESS = 10  # failures before any success


@dataclass(frozen=True)
class Unit(Generic[T]):
    """An independent piece of work. It may run elsewhere, so it must pickle and carry its data and seed.

    `load` and `save` run here, where the results are kept.
    """

    work: Work[T]
    load: Callable[[], T | None] = lambda: None
    save: Callable[[T], None] = lambda _: None


@dataclass(frozen=True)
class Failed:
    error: EarmarkError


class Pool(Protocol):
    @property
    def is_local(self) -> bool:
        """Whether work can reach this machine's files."""

    @property
    def width(self) -> int:
        """How many units to have started at once."""

    def start(self, work: Work[Any]) -> Any:
        """Start some work, and return a handle to it."""

    def finish_one(self, started: Mapping[int, Any], progress: Progress) -> tuple[int, Any]:
        """Wait until any of these handles is done. Return its number, and what `attempt` gave."""


class _InProcess:
    is_local, width = True, 1

    def start(self, work: Work[Any]) -> Work[Any]:
        return work

    def finish_one(self, started: Mapping[int, Any], progress: Progress) -> tuple[int, Any]:
        number = min(started)
        return number, attempt(started[number], progress)


IN_PROCESS: Pool = _InProcess()


def attempt(work: Work[T], progress: Progress) -> T | Failed:
    try:
        return work(progress)
    except Cancelled:
        raise
    except EarmarkError as error:
        return Failed(error)
    except Exception as error:
        failure = EarmarkError(f"It failed with {type(error).__name__}: {error}")
        failure.__cause__ = error
        return Failed(failure)


def run_units(
    units: Iterable[Unit[T]], pool: Pool = IN_PROCESS, progress: Progress = no_progress
) -> Iterator[T | Failed]:
    """Run units as they are drawn, saving each result as it arrives, and yield the results in order."""
    started: dict[int, Any] = {}
    savers: dict[int, Callable[[T], None]] = {}
    ready: dict[int, T | Failed] = {}
    given = 0

    def finish_one() -> None:
        number, ready[number] = pool.finish_one(started, progress)
        del started[number]
        result, save = ready[number], savers.pop(number)
        if not isinstance(result, Failed):
            save(result)

    def in_order() -> Iterator[T | Failed]:
        nonlocal given
        while given in ready:
            given += 1
            yield ready.pop(given - 1)

    for number, unit in enumerate(units):
        if (saved := unit.load()) is None:
            started[number], savers[number] = pool.start(unit.work), unit.save
        else:
            ready[number] = saved
        while len(started) >= pool.width:
            finish_one()
        yield from in_order()
    while started:
        finish_one()
        yield from in_order()


def unless_hopeless(results: Iterable[T | Failed]) -> Iterator[T | Failed]:
    """Pass results on, unless they all fail or the first ten do. Then their common cause is raised."""
    failures: list[Failed] = []
    remaining = iter(results)
    for result in remaining:
        if not isinstance(result, Failed):
            yield from failures
            yield result
            yield from remaining
            return
        failures.append(result)
        if len(failures) == HOPELESS:
            break
    if failures:
        raise failures[0].error
