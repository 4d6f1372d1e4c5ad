"""Receiving an image within the limits on size and time. It is never written to disk."""

import asyncio
import base64
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from plateread.serve.config import ServerConfig

_MAX_FORM_FIELDS = 100
_IMAGE_FIELDS = ("upload", "image")


@dataclass(frozen=True)
class Upload:
    """An encoded image, and the other fields of its form."""

    data: bytes
    fields: FormData


def check_content_length(request: Request, config: ServerConfig) -> None:
    """Raise a 413 if the request announces more than `config.max_upload_mb`."""
    _check_size(int(request.headers.get("content-length", 0)), config)


async def receive_upload(request: Request, config: ServerConfig) -> Upload:
    """Receive the image in a multipart form, or else in the whole body.

    Raises
    ------
    HTTPException
        400 for a malformed request, 408 after `config.upload_timeout_seconds`, 413 past `config.max_upload_mb`.
    """
    chunks = _iter_body(request, config)
    try:
        async with asyncio.timeout(config.upload_timeout_seconds):
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                return await _parse_form(request, chunks, int(config.max_upload_mb * 1e6))
            return Upload(b"".join([chunk async for chunk in chunks]), FormData())
    except TimeoutError:
        raise HTTPException(408, f"the upload took more than {config.upload_timeout_seconds:g} s") from None
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the multipart form is malformed: {error}") from None
    except ClientDisconnect:
        raise HTTPException(400, "the client disconnected during the upload") from None


def _check_size(byte_count: int, config: ServerConfig) -> None:
    if byte_count > config.max_upload_mb * 1e6:
        raise HTTPException(413, f"the upload exceeds the limit of {config.max_upload_mb:g} MB")


async def _iter_body(request: Request, config: ServerConfig) -> AsyncGenerator[bytes, None]:
    byte_count = 0
    async for chunk in request.stream():
        byte_count += len(chunk)
        _check_size(byte_count, config)
        yield chunk


async def _parse_form(request: Request, chunks: AsyncGenerator[bytes, None], max_bytes: int) -> Upload:
    parser = MultiPartParser(request.headers, chunks, max_files=1, max_fields=_MAX_FORM_FIELDS, max_part_size=max_bytes)
    parser.spool_max_size = max_bytes
    form = await parser.parse()
    try:
        image = next((form[name] for name in _IMAGE_FIELDS if name in form), None)
        if image is None:
            raise HTTPException(400, "the form has no 'upload' field with an image; URLs are never fetched")
        if not isinstance(image, str):
            return Upload(await image.read(), form)
        try:
            return Upload(base64.b64decode("".join(image.rpartition(",")[2].split()), validate=True), form)
        except ValueError:
            raise HTTPException(400, "'upload' must be a file or base64 text; URLs are never fetched") from None
    finally:
        await form.close()
