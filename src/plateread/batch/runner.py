"""Reading many images lazily and in order."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from plateread.batch.jobs import ReadFunction, create_job, run_job
from plateread.io.images import ImageLike
from plateread.results import Result


def read_all(read: ReadFunction, images: Iterable[ImageLike], workers: int, scheduler: Any = None) -> Iterator[Result]:
    """Apply `read` to each image, in this process, in worker processes or on a Dask cluster.

    Parameters
    ----------
    read : callable
        Takes a `Photo` and returns its plates. It must be picklable unless it runs in this process.
    images : iterable of images
        Consumed lazily.
    workers : int
        The number of worker processes, or 1 to read in this process.
    scheduler : str or distributed.Client, optional
        The Dask scheduler. It takes precedence over `workers`.

    Returns
    -------
    iterator of Result
        One result for each image, in order.
    """
    jobs = itertools.starmap(create_job, enumerate(images))
    if scheduler is not None:
        from plateread.batch.cluster import read_on_cluster

        return read_on_cluster(read, jobs, scheduler)
    if workers > 1:
        from plateread.batch.processes import read_in_processes

        return read_in_processes(read, jobs, workers)
    return (run_job(read, job) for job in jobs)
