"""The unit of work in a batch: one image and its name."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from plateread.errors import ImageError, PlatereadError
from plateread.io.images import ImageLike, is_encoded, load_photo, read_encoded_image
from plateread.io.urls import describe_source
from plateread.photo import Photo
from plateread.results import Plate, Result

ReadFunction = Callable[[Photo], list[Plate]]
T = TypeVar("T")


class Job(NamedTuple):
    """An image, and the `source` of its result."""

    source: str
    image: ImageLike


def create_job(index: int, image: ImageLike) -> Job:
    """Name `image` by its path, or by its `index` in the batch if it has none."""
    return Job(describe_source(image) if isinstance(image, str | os.PathLike) else f"#{index}", image)


def run_job(read: ReadFunction, job: Job | Result) -> Result:
    """Read one image, and return a PlatereadError as the result's `error`. A `Result` is passed through."""
    if isinstance(job, Result):
        return job
    start = time.perf_counter()
    try:
        photo = load_photo(job.image)
        plates = tuple(read(photo))
    except PlatereadError as error:
        return create_error_result(job.source, str(error))
    return Result(job.source, plates, None, (photo.width, photo.height), time.perf_counter() - start)


def create_error_result(source: str, message: str) -> Result:
    """Return a failed result whose message starts with `source`."""
    return Result(source, error=f"{source}: {message.removeprefix(f'{source}: ')}")


def inline_file(job: Job) -> Job | Result:
    """Replace the job's path or file object with its bytes, so that it can be sent to a worker."""
    try:
        return Job(job.source, read_encoded_image(job.image)) if is_encoded(job.image) else job
    except ImageError as error:
        return create_error_result(job.source, str(error))


def iter_futures_in_order(submit: Callable[[T], Any], items: Iterable[T], max_pending: int) -> Iterator[tuple[T, Any]]:
    """Yield each item with its future, in order, keeping at most `max_pending` submitted but not yet yielded."""
    pending: deque[tuple[T, Any]] = deque()
    for item in items:
        pending.append((item, submit(item)))
        while pending and (len(pending) >= max_pending or pending[0][1].done()):
            yield pending.popleft()
    while pending:
        yield pending.popleft()
