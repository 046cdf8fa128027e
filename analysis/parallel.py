"""Spreading independent pieces of work over this machine's cores, or over a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from tdlab.errors import TdlabError, killed, needs_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10


def spread(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    label: str,
    jobs: int | None = None,
    dask: str | None = None,
    threads: bool = False,
) -> list[Result]:
    """`function` of each item, in order, with progress shown.

    `jobs` is how many run at once (default: one a core). `threads` suits work that releases the
    GIL. `dask` is a scheduler's address; its workers need tdlab and the same paths to the files.
    There, a piece whose worker dies is run again, so each must be a pure function of its item.
    """
    if jobs is not None and jobs < 1:
        raise TdlabError(f"--jobs must be at least 1 (it is {jobs}).")
    work = list(items)
    if dask:
        results = _on_cluster(function, work, dask)
    elif jobs == 1 or len(work) < 2:
        results = map(function, work)
    else:
        results = _on_cores(function, work, jobs, threads)
    return list(progress(results, label, len(work)))


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a progress bar where a terminal can show one."""
    console = Console(stderr=True)
    hidden = not sys.stderr.isatty()
    return track(items, label, total=total, console=console, transient=True, disable=hidden)


def _on_cores(
    function: Callable[[Item], Result], work: list[Item], jobs: int | None, threads: bool
) -> Iterator[Result]:
    from joblib import Parallel, cpu_count, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    count = min(jobs or cpu_count(), len(work))
    parallel = Parallel(count, return_as="generator", prefer="threads" if threads else None)
    if not threads:
        function = partial(_in_folder, Path.cwd(), function)
    try:
        yield from parallel(map(delayed(function), work))
    except TerminatedWorkerError:
        raise killed("A worker process") from None


def _in_folder(folder: Path, function: Callable[[Item], Result], item: Item) -> Result:
    """A worker outlives a call, and would take a relative path from where it was first started."""
    with chdir(folder):
        return function(item)


def _on_cluster(
    function: Callable[[Item], Result], work: list[Item], address: str
) -> Iterator[Result]:
    from joblib import Parallel, delayed, parallel_config

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise needs_extra("--dask", "dask") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise TdlabError(f"--dask {address}: no Dask scheduler answers there ({error}).") from None
    with client, parallel_config("dask", client=client, wait_for_workers_timeout=600):
        try:
            yield from Parallel(-1, return_as="generator")(map(delayed(function), work))
        except KilledWorker:
            raise killed("Each Dask worker that took one piece of the work") from None
