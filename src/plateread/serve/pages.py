"""The server-rendered pages, and the event log's crops and CSV export. They use no script and no other host."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from plateread.memory.keys import compute_key
from plateread.output.text import format_csv_line, insert_direction_marks
from plateread.serve.event_log import EventLog, LoggedEvent
from plateread.serve.read_queue import ReadQueue
from plateread.serve.responses import format_native
from plateread.serve.site import Site
from plateread.serve.uploads import check_content_length, receive_upload

MAX_PAGE_EVENTS = 100
_CSV_COLUMNS = ("time", "camera", "kind", "text", "confidence", "match_text", "match_name", "deliveries", "id")
_CSV_CHUNK_ROWS = 1000
SearchQuery = Annotated[str, Query(max_length=100, description="A plate, with up to one wrong character, or a name")]


def build_page_router(site: Site, read_queue: ReadQueue) -> APIRouter:
    """Build the routes that a browser uses."""
    router, server = APIRouter(), site.config.server
    templates = Environment(loader=PackageLoader("plateread.serve"), autoescape=True, undefined=StrictUndefined)
    templates.filters.update(as_on_plate=insert_direction_marks, fold=compute_key)

    def render_index(query: str = "", plates: Any = None, error: HTTPException | None = None) -> Response:
        html = templates.get_template("index.html").render(
            statuses=site.statuses,
            log=site.config.log,
            events=list(site.log.iter_events(query, MAX_PAGE_EVENTS)) if site.log else [],
            max_events=MAX_PAGE_EVENTS,
            has_watch_list=site.watch_list is not None,
            query=query,
            plates=plates,
            error=error,
        )
        return HTMLResponse(html, error.status_code if error else 200)

    def get_log() -> EventLog:
        if site.log is None:
            raise HTTPException(404, "no event log is configured: add a [log] table to the site file")
        return site.log

    @router.get("/", include_in_schema=False)
    def show_index(q: SearchQuery = "") -> Response:
        return render_index(q)

    @router.post("/", include_in_schema=False)
    async def try_photo(request: Request) -> Response:
        try:
            check_content_length(request, server)
            with read_queue.reserve_slot():
                result = await read_queue.read_image((await receive_upload(request, server)).data)
        except HTTPException as error:
            return await run_in_threadpool(render_index, error=error)
        return await run_in_threadpool(render_index, plates=format_native(result, site.watch_list)["plates"])

    @router.get("/docs", include_in_schema=False)
    def show_api_reference(request: Request) -> Response:
        return HTMLResponse(templates.get_template("docs.html").render(schema=request.app.openapi()))

    @router.get("/events.csv", response_class=Response)
    def export_events(q: SearchQuery = "") -> Response:
        """Returns the logged events as CSV, newest first."""
        headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
        return StreamingResponse(_iter_csv_chunks(get_log().iter_events(q)), headers=headers, media_type="text/csv")

    @router.get("/crops/{event_id}.jpg", response_class=Response)
    def get_crop(event_id: str) -> Response:
        """Returns the crop of a logged event."""
        if (crop := get_log().read_crop(event_id)) is None:
            raise HTTPException(404, "the log has no crop for this event")
        return Response(crop, media_type="image/jpeg")

    return router


def _iter_csv_chunks(events: Iterable[LoggedEvent]) -> Iterator[str]:
    yield "\ufeff" + ",".join(_CSV_COLUMNS) + "\n"  # Excel needs the byte order mark to detect UTF-8
    lines = map(_format_event, events)
    while chunk := "".join(itertools.islice(lines, _CSV_CHUNK_ROWS)):
        yield chunk


def _format_event(event: LoggedEvent) -> str:
    cells = event._asdict() | {
        "time": event.time.astimezone().isoformat(timespec="seconds"),
        "confidence": round(event.confidence, 4),
        "deliveries": "; ".join(f"{target}: {outcome}" for target, outcome in event.deliveries.items()),
    }
    return format_csv_line("" if cells[column] is None else cells[column] for column in _CSV_COLUMNS)
