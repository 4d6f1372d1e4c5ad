"""The ASGI application, and the process that serves it."""

import signal
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from plateread.errors import SettingsError
from plateread.serve.access import AccessMiddleware
from plateread.serve.api import build_api_router
from plateread.serve.config import ServerConfig, SiteConfig, validate_access
from plateread.serve.metrics import MetricsMiddleware
from plateread.serve.pages import build_page_router
from plateread.serve.read_queue import ReadQueue
from plateread.serve.responses import build_error_response
from plateread.serve.site import Site
from plateread.serve.status import logger

_SHUTDOWN_TIMEOUT_SECONDS = 3


def build_app(site: Site) -> FastAPI:
    """Build the ASGI application of a site."""
    # FastAPI's own reference pages load scripts from a CDN.
    app = FastAPI(title="plateread", version=version("plateread"), docs_url=None, redoc_url=None)
    read_queue = ReadQueue(site)
    app.include_router(build_api_router(site, read_queue))
    app.include_router(build_page_router(site, read_queue))
    app.add_middleware(AccessMiddleware, token=site.config.server.token)
    app.add_middleware(MetricsMiddleware, metrics=site.metrics)

    @app.exception_handler(HTTPException)
    async def handle_http_error(request: Request, error: HTTPException) -> Response:
        return build_error_response(request.scope["path"], error)

    @app.exception_handler(RequestValidationError)
    async def handle_invalid_parameter(request: Request, error: RequestValidationError) -> Response:
        message = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
        return build_error_response(request.scope["path"], HTTPException(400, message))

    return app


def build_server(site: Site) -> uvicorn.Server:
    """Build the HTTP server of a site. It writes no access log, since a search's URL holds a plate."""
    return uvicorn.Server(
        uvicorn.Config(
            build_app(site),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
    )


def run_server(config: SiteConfig) -> None:
    """Serve a site until SIGINT or SIGTERM. Call it from the main thread.

    Parameters
    ----------
    config : SiteConfig

    Raises
    ------
    PlatereadError
        If the address is in use or requires a token, or a file of the site cannot be opened.
    """
    validate_access(config.server)
    # Binding comes first, so that a second instance exits before it opens cameras or publishes anything.
    with _bind_socket(config.server) as listener:
        site = Site(config)
        server = build_server(site)
        # Uvicorn raises the signal again when it has stopped, which by default would skip the site's shutdown.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, server.handle_exit)
        with site:
            host = f"[{config.server.host}]" if listener.family == socket.AF_INET6 else config.server.host
            logger.info("serving on http://%s:%d", host, config.server.port)
            server.run([listener])


def _bind_socket(config: ServerConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise SettingsError(f"cannot listen on {config.host} port {config.port}: {error.strerror}") from error
    # Connections inherit this. Without it, a response's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
