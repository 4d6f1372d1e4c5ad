"""Reading on a Dask cluster."""

import itertools
import logging
import pickle
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from plateread.batch.jobs import Job, ReadFunction, create_error_result, inline_file, iter_futures_in_order, run_job
from plateread.errors import MissingDependencyError, PlatereadError
from plateread.io.urls import describe_source, mask_credentials
from plateread.results import Result

try:
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
except ImportError as error:
    raise MissingDependencyError("a cluster needs the dask extra: pip install 'dask[distributed]'") from error

_JOBS_PER_TASK = 8
_MAX_PENDING_TASKS_PER_THREAD = 4
_WORKER_CHECK_SECONDS = 2.0

_logger = logging.getLogger(__name__)


def read_on_cluster(read: ReadFunction, jobs: Iterator[Job], scheduler: Any) -> Iterator[Result]:
    """Yield the result of each job, in order. `scheduler` is an address or a `distributed.Client`."""
    try:
        client = scheduler if isinstance(scheduler, Client) else Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"cannot reach the Dask scheduler at {describe_source(scheduler)}: {mask_credentials(str(error))}"
        raise PlatereadError(message) from None
    try:
        yield from _ClusterReader(client, read).read_jobs(jobs)
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise PlatereadError("lost the connection to the Dask scheduler") from error
    finally:
        if client is not scheduler:
            client.close()


class _ClusterReader:
    def __init__(self, client: Client, read: ReadFunction) -> None:
        self._client = client
        # As a task's result rather than scattered data, the pipeline is rebuilt if the worker that holds it dies.
        self._remote_read = client.submit(pickle.loads, cloudpickle.dumps(read), pure=False)

    def read_jobs(self, jobs: Iterator[Job]) -> Iterator[Result]:
        # Jobs are pickled as they are taken, since the caller may reuse one array for every frame.
        pickled_jobs = (pickle.dumps(inline_file(job)) for job in jobs)
        chunks = iter(lambda: list(itertools.islice(pickled_jobs, _JOBS_PER_TASK)), [])
        max_pending = _MAX_PENDING_TASKS_PER_THREAD * max(sum(self._client.nthreads().values()), 2)
        for chunk, future in iter_futures_in_order(self._submit_chunk, chunks, max_pending):
            yield from self._collect_results(chunk, future)

    def _submit_chunk(self, chunk: list[bytes]) -> Any:
        return self._client.submit(_run_chunk, self._remote_read, pickle.dumps(chunk), pure=False)

    def _collect_results(self, chunk: list[bytes], future: Any, is_retry: bool = False) -> list[Result]:
        try:
            return self._wait_for_result(future)
        except KilledWorker:
            if is_retry:
                return [create_error_result(pickle.loads(chunk[0]).source, "its Dask worker died in every attempt")]
        # One job per task identifies the image that kills workers.
        return [self._collect_results([job], self._submit_chunk([job]), is_retry=True)[0] for job in chunk]

    def _wait_for_result(self, future: Any) -> list[Result]:
        has_warned = False
        while True:
            try:
                return future.result(timeout=_WORKER_CHECK_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                if not has_warned and not self._client.nthreads():
                    has_warned = True
                    _logger.warning("the Dask cluster has no workers; waiting for one to connect")


def _run_chunk(read: ReadFunction, pickled_chunk: bytes) -> list[Result]:
    return [run_job(read, pickle.loads(job)) for job in pickle.loads(pickled_chunk)]
