"""Reading in local worker processes.

Each worker has its own pipes and one job at a time. A crash therefore identifies its image and affects no other, and a
worker exits when its parent does, because its input closes.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cloudpickle
import cv2

from plateread.batch.jobs import Job, ReadFunction, create_error_result, inline_file, iter_futures_in_order, run_job
from plateread.results import Result

_MAX_ATTEMPTS = 2
_MAX_PENDING_JOBS_PER_WORKER = 4
_WORKER_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import run_worker; run_worker()")


def read_in_processes(read: ReadFunction, jobs: Iterable[Job], worker_count: int) -> Iterator[Result]:
    """Yield the result of each job, in order, using up to `worker_count` processes."""
    pickled_read = cloudpickle.dumps(read)
    workers = [_Worker(pickled_read) for _ in range(worker_count)]
    idle_workers: queue.LifoQueue[_Worker] = queue.LifoQueue()
    for worker in workers:
        idle_workers.put(worker)

    def run_in_idle_worker(request: tuple[str, bytes]) -> Result:
        worker = idle_workers.get()
        try:
            return worker.run_job(*request)
        finally:
            idle_workers.put(worker)

    # Jobs are pickled as they are taken, since the caller may reuse one array for every frame.
    requests = ((job.source, pickle.dumps(inline_file(job) if hasattr(job.image, "read") else job)) for job in jobs)
    threads = ThreadPoolExecutor(worker_count)
    try:
        for _, future in iter_futures_in_order(
            lambda request: threads.submit(run_in_idle_worker, request),
            requests,
            _MAX_PENDING_JOBS_PER_WORKER * worker_count,
        ):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.cancel()
        threads.shutdown()
        for worker in workers:
            worker.reap_process()


class _Worker:
    """One worker process, started on first use and restarted after a crash."""

    def __init__(self, pickled_read: bytes) -> None:
        self._pickled_read = pickled_read
        self._process: subprocess.Popen[bytes] | None = None
        self._is_cancelled = False
        self._lock = threading.Lock()

    def run_job(self, source: str, pickled_job: bytes) -> Result:
        for _ in range(_MAX_ATTEMPTS):
            with self._lock:
                if self._is_cancelled:
                    return create_error_result(source, "cancelled")
                request = pickled_job if self._process else pickle.dumps(self._pickled_read) + pickled_job
                process = self._process = self._process or _start_process()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(request)
                process.stdin.flush()
                response = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.reap_process()
                continue
            if isinstance(response, Exception):
                raise response
            return response
        return create_error_result(
            source, f"its worker process died in all {_MAX_ATTEMPTS} attempts (exit status {process.returncode})"
        )

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._process:
                self._process.kill()

    def reap_process(self) -> None:
        with self._lock, suppress(OSError):
            if process := self._process:
                self._process = None
                with process:  # closes the pipes and waits
                    process.kill()


def _start_process() -> subprocess.Popen[bytes]:
    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    # In a session of its own, the worker does not receive the terminal's Ctrl-C, which is the caller's to handle.
    return subprocess.Popen(
        _WORKER_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
    )


def run_worker() -> None:
    """Unpickle a read function and then jobs from standard input, and pickle each result to standard output."""
    requests, responses = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stage's own output must not corrupt the responses
    cv2.setNumThreads(1)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), responses:  # the parent has exited
        pickled_read, read = pickle.load(requests), None
        while True:
            job = pickle.load(requests)
            try:
                read = read or pickle.loads(pickled_read)
                response: Result | Exception = run_job(read, job)
            except Exception as error:
                error.add_note(f"Raised in a worker process:\n{traceback.format_exc()}")
                response = error
            sys.stdout.flush()
            responses.write(cloudpickle.dumps(response))
            responses.flush()
