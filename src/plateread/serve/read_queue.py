"""The bounded queue between HTTP requests and the threads that read images."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from plateread.errors import ImageError, SettingsError
from plateread.io.images import load_photo
from plateread.serve.responses import ReadResult
from plateread.serve.site import Site


class ReadQueue:
    """Reads uploads on `server.workers` threads, with at most `server.queue_size` more waiting.

    Its methods must be called on the event loop.

    Attributes
    ----------
    read_count : int
        The number of images read since the start.
    """

    def __init__(self, site: Site) -> None:
        server = site.config.server
        self.read_count = 0
        self._site, self._pending_count, self._max_pending = site, 0, server.workers + server.queue_size
        self._executor = ThreadPoolExecutor(server.workers, "read")
        site.metrics.pending_requests.set_function(lambda: self._pending_count)

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        """Hold one slot of the queue, or raise a 503. Reserve before receiving the body, to bound memory."""
        if self._pending_count >= self._max_pending:
            raise HTTPException(503, f"{self._max_pending} requests are already pending", {"Retry-After": "1"})
        self._pending_count += 1
        try:
            yield
        finally:
            self._pending_count -= 1

    async def read_image(self, data: bytes, region: str | None = None, is_crop: bool = False) -> ReadResult:
        """Read an encoded image. An invalid image or `region` raises a 400."""
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._executor, self._read, data, region, is_crop)
        except (ImageError, SettingsError) as error:
            raise HTTPException(400, str(error)) from None
        self.read_count += 1
        return result

    def _read(self, data: bytes, region: str | None, is_crop: bool) -> ReadResult:
        pipeline = self._site.get_pipeline(region)
        start = time.perf_counter()
        photo = load_photo(data)
        decoded = time.perf_counter()
        plates = list(filter(None, [pipeline.read_crop(photo)])) if is_crop else pipeline.read(photo)
        end = time.perf_counter()
        self._site.metrics.read_seconds.observe(end - start)
        return ReadResult(plates, (photo.width, photo.height), 1000 * (end - decoded), 1000 * (end - start))
