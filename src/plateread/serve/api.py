"""The JSON endpoints."""

from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from plateread.decode.patterns import resolve_regions
from plateread.errors import SettingsError
from plateread.serve import responses
from plateread.serve.read_queue import ReadQueue
from plateread.serve.site import Site
from plateread.serve.uploads import check_content_length, receive_upload

_MAX_REGIONS_LENGTH = 500  # characters
_BINARY = {"type": "string", "format": "binary"}
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    400: {"description": "The image or a parameter is invalid"},
    408: {"description": "The upload exceeded server.upload_timeout_seconds"},
    413: {"description": "The upload exceeds server.max_upload_mb"},
    503: {"description": "The queue is full"},
}


def _describe_upload(**fields: dict[str, Any]) -> dict[str, Any]:
    """The body is parsed by `receive_upload`, so FastAPI cannot infer its schema."""
    properties = {"upload": _BINARY | {"description": "The image"}, **fields}
    form = {"schema": {"type": "object", "required": ["upload"], "properties": properties}}
    content = {"multipart/form-data": form, "application/octet-stream": {"schema": _BINARY}}
    return {"responses": _ERROR_RESPONSES, "openapi_extra": {"requestBody": {"required": True, "content": content}}}


def _select_known_regions(values: list[Any]) -> str | None:
    hints = ",".join(map(str, values))[:_MAX_REGIONS_LENGTH].split(",")
    return ",".join(sorted({code for hint in hints for code in _resolve_hint(hint)})) or None


@lru_cache(256)
def _resolve_hint(hint: str) -> list[str]:
    """Clients send states ("us-ca") and placeholders ("None"). An unknown hint must not fail the read."""
    try:
        return resolve_regions(hint.partition("-")[0])
    except SettingsError:
        return []


def build_api_router(site: Site, read_queue: ReadQueue) -> APIRouter:
    """Build the routes that read images and report the server's state."""
    router, server = APIRouter(), site.config.server
    regions_field = {"type": "array", "items": {"type": "string"}, "description": "Country codes; others are ignored"}
    camera_field = {"type": "string", "description": "Returned unchanged"}

    @router.post("/v1/read", **_describe_upload())
    async def read_image(
        request: Request,
        region: Annotated[
            str | None, Query(description="ISO 3166 codes or eu, with commas", max_length=_MAX_REGIONS_LENGTH)
        ] = None,
        crop: Annotated[bool, Query(description="The image is just a plate")] = False,
    ) -> Response:
        """Returns `plates`, each with its watch list `match`, and the image's `size`."""
        check_content_length(request, server)
        with read_queue.reserve_slot():
            upload = await receive_upload(request, server)
            result = await read_queue.read_image(upload.data, region, crop)
        return JSONResponse(responses.format_native(result, site.watch_list))

    @router.post(f"{responses.PLATE_RECOGNIZER_PATH}/", include_in_schema=False)
    @router.post(responses.PLATE_RECOGNIZER_PATH, **_describe_upload(regions=regions_field, camera_id=camera_field))
    async def read_as_plate_recognizer(request: Request) -> Response:
        """Plate Recognizer's API. Returns `results`, with lower-case texts."""
        check_content_length(request, server)
        with read_queue.reserve_slot():
            upload = await receive_upload(request, server)
            result = await read_queue.read_image(upload.data, _select_known_regions(upload.fields.getlist("regions")))
        camera_id = str(upload.fields.get("camera_id", "")) or None
        return JSONResponse(responses.format_plate_recognizer(result, camera_id, read_queue.read_count))

    @router.get("/v1/statistics", include_in_schema=False)
    @router.get("/v1/statistics/")
    async def get_statistics() -> dict[str, Any]:
        """Plate Recognizer's usage statistics: the images read since the server started. There is no quota."""
        return {"usage": responses.format_usage(read_queue.read_count), "total_calls": responses.MAX_CALLS}

    async def read_as_codeproject(request: Request) -> Response:
        """CodeProject.AI's API. Returns `predictions`."""
        check_content_length(request, server)
        with read_queue.reserve_slot():
            result = await read_queue.read_image((await receive_upload(request, server)).data)
        return JSONResponse(responses.format_codeproject(result))

    for path in responses.CODEPROJECT_PATHS:
        router.post(path, **_describe_upload())(read_as_codeproject)

    @router.get("/health")
    async def get_health() -> dict[str, str]:
        """Returns `status`: "ok", or "degraded" if any component has an error. It requires no token."""
        return {"status": "ok" if all(status.is_ok for status in site.statuses) else "degraded"}

    @router.get("/v1/status")
    async def get_status() -> list[dict[str, Any]]:
        """Returns the state of each camera, webhook, broker, watch list and log."""
        return [{"name": status.name, "ok": status.is_ok, "detail": status.detail} for status in site.statuses]

    @router.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        """Returns the metrics in Prometheus's text format."""
        for status in site.statuses:
            site.metrics.component_up.labels(status.name).set(status.is_ok)
        return Response(generate_latest(site.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
