"""Independent jobs, run in this process, on this machine's cores or GPUs, or on a Dask cluster."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from survcal.errors import InputError
from survcal.progress import track

_T = TypeVar("_T")

_CONNECT_SECONDS = 5
# A job that takes its worker down this often is the cause, not a victim.
_DEATHS_ALLOWED = 3
# A library's sums depend on how many threads share them, so every job gets one, wherever it runs.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_WORKER_TURN = threading.Lock()


@dataclass(frozen=True, slots=True)
class Failure:
    """A job that did not finish: its exception, and the traceback from where it ran."""

    error: BaseException
    traceback: str = field(default="", repr=False)

    def __str__(self) -> str:
        if isinstance(self.error, InputError):
            return str(self.error)
        return f"{type(self.error).__name__}: {self.error}"


def run_jobs(
    jobs: Mapping[str, Callable[[], _T]],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    gpu: bool = False,
    description: str = "",
) -> dict[str, _T | Failure]:
    """Run every job, and return each one's result or `Failure`, in the order of `jobs`.

    A job whose worker dies is run again, so running it twice must be harmless.

    Parameters
    ----------
    jobs
        Picklable functions of no arguments, by name. Any paths in them must be absolute.
    workers
        The most local processes to use; by default, one a core. With 1, jobs run in this process.
    scheduler
        The address of a Dask scheduler, whose workers then run the jobs.
    gpu
        The jobs use PyTorch's first GPU where they find one. Each GPU then runs one at a time.
    description
        The label of the progress bar.
    """
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    if not jobs:
        return {}
    if scheduler is not None:
        finished = _on_cluster(jobs, scheduler, gpu)
    elif workers == 1 or len(jobs) == 1 or len(slots := _slots(workers, gpu)) == 1:
        finished = _in_this_process(jobs)
    else:
        finished = _in_processes(jobs, slots[: len(jobs)])
    with closing(finished):
        results = dict(track(finished, description, total=len(jobs)))
    return {name: results[name] for name in jobs}


def _attempt(job: Callable[[], _T]) -> _T | Failure:
    try:
        return job()
    except Exception as error:
        return Failure(error, traceback.format_exc())


def _in_this_process(
    jobs: Mapping[str, Callable[[], _T]],
) -> Generator[tuple[str, _T | Failure]]:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for name, job in jobs.items():
            yield name, _attempt(job)


def _attempt_in_worker(job: Callable[[], _T]) -> _T | Failure:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        result = _attempt(job)
    if isinstance(result, Failure):
        try:
            pickle.loads(pickle.dumps(result))
        except Exception:  # An exception that cannot be rebuilt would break the connection.
            return Failure(RuntimeError(str(result)), result.traceback)
    return result


def _gpus() -> list[str]:
    """This process's GPUs, as CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count()
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return visible.split(",")[:count]
    return [str(index) for index in range(count)]


def _slots(workers: int | None, gpu: bool) -> list[dict[str, str]]:
    """The environment of each local worker."""
    if gpu and (devices := _gpus()):
        return [_ONE_THREAD | {"CUDA_VISIBLE_DEVICES": device} for device in devices[:workers]]
    from joblib import cpu_count

    return [_ONE_THREAD] * (workers or cpu_count())


def _end_with(parent: int) -> None:
    """Make this worker stop when its parent is killed, so that it cannot race with a rerun."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_processes(
    jobs: Mapping[str, Callable[[], _T]], slots: list[dict[str, str]]
) -> Generator[tuple[str, _T | Failure]]:
    from concurrent.futures import FIRST_COMPLETED, Future, wait

    from joblib.externals import loky

    # A pool for each worker: a death breaks a whole pool, and would not tell whose job caused it.
    def new_pool(slot: int) -> Any:
        return loky.ProcessPoolExecutor(
            1, env=slots[slot], initializer=_end_with, initargs=(os.getpid(),)
        )

    pools = [new_pool(slot) for slot in range(len(slots))]
    waiting, idle = deque(jobs), deque(range(len(slots)))
    running: dict[Future[_T | Failure], tuple[str, int]] = {}
    deaths: Counter[str] = Counter()
    try:
        while waiting or running:
            while waiting and idle:
                name, slot = waiting.popleft(), idle.popleft()
                try:
                    future = pools[slot].submit(_attempt_in_worker, jobs[name])
                except loky.BrokenProcessPool:
                    pools[slot].shutdown()
                    pools[slot] = new_pool(slot)
                    future = pools[slot].submit(_attempt_in_worker, jobs[name])
                running[future] = name, slot
            # With polars loaded, only a wait that has a timeout lets Ctrl-C through.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                name, slot = running.pop(future)
                idle.append(slot)
                error = future.exception()
                deaths[name] += (died := isinstance(error, loky.BrokenProcessPool))
                if died and deaths[name] < _DEATHS_ALLOWED:
                    waiting.appendleft(name)
                else:
                    yield name, Failure(error) if error else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _gpu_identity() -> str | None:
    """Which card a job would use. An index would not do: under Slurm, every job's GPU is 0."""
    import torch

    return str(torch.cuda.get_device_properties(0).uuid) if torch.cuda.is_available() else None


def _attempt_on_cluster(job: Callable[[], _T], gpu: bool) -> _T | Failure:
    """Run `job` alone in its process and on its GPU, however the workers were started."""
    with ExitStack() as stack:
        # Jobs on two threads would draw from one random generator.
        stack.enter_context(_WORKER_TURN)
        if gpu and (card := _gpu_identity()):
            from filelock import FileLock

            lock = Path(tempfile.gettempdir(), f"survcal-{os.getuid()}-gpu-{card}.lock")
            stack.enter_context(FileLock(lock))
        return _attempt_in_worker(job)


def _connect(scheduler: str) -> Any:
    if not scheduler.strip():  # Often an unset shell variable, for which Dask would guess.
        raise InputError("--scheduler is empty. Give an address, such as tcp://HOST:8786.")
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        from distributed import Client, Security, connect
    except ImportError:
        raise InputError('--scheduler needs Dask. In a clone: pip install ".[cluster]"') from None

    # Client's own timeout misses a port that accepts and then says nothing, such as a dashboard's.
    async def greet() -> None:
        tls = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
        connecting = connect(scheduler, **tls)  # type: ignore[no-untyped-call]
        await (await asyncio.wait_for(connecting, _CONNECT_SECONDS)).close()

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
            thread.submit(asyncio.run, greet()).result()
        return Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({str(error) or 'timed out'}). Give the "
            "address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from None


def _on_cluster(
    jobs: Mapping[str, Callable[[], _T]], scheduler: str, gpu: bool
) -> Generator[tuple[str, _T | Failure]]:
    with _connect(scheduler) as client:
        from distributed import as_completed

        if not client.nthreads():
            print(f"Waiting for a worker to join {scheduler}.", file=sys.stderr)
            client.wait_for_workers(1)
        # Asking for a resource that no worker declares would wait for ever.
        members = client.scheduler_info(n_workers=-1)["workers"].values()
        needs = {"GPU": 1} if gpu and any(m["resources"].get("GPU") for m in members) else None
        names = {
            client.submit(_attempt_on_cluster, job, gpu, pure=False, resources=needs): name
            for name, job in jobs.items()
        }
        for future in as_completed(names, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                result = future.result()
            except Exception as error:
                result = Failure(error)
            yield names[future], result
