"""`plateread serve`."""

import logging
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import MissingDependencyError


@add_pipeline_options
def serve(
    pipeline_config: PipelineConfig,
    port: Annotated[int | None, Option(min=1, max=65535, help="By default 8080.")] = None,
    host: Annotated[
        str | None, Option(help="By default 127.0.0.1. Any but loopback requires a token in PLATEREAD_TOKEN.")
    ] = None,
    config: Annotated[
        Path | None, Option(help="A TOML site file: cameras, webhooks, MQTT and an event log. Options override it.")
    ] = None,
    watch_list: Annotated[Path | None, Option(help="A CSV or Excel file of plates. It is reloaded on change.")] = None,
) -> None:
    """Read plates over HTTP, and report the events of cameras."""
    try:
        from plateread.serve.app import run_server
        from plateread.serve.config import SiteConfig, load_site_config
    except ModuleNotFoundError as error:
        raise MissingDependencyError(f"serve requires {error.name}: pip install 'plateread[serve]'") from error

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("plateread: %(message)s"))
    logger = logging.getLogger("plateread.serve")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    # A camera's status already reports these, with the camera's name.
    logging.getLogger("plateread.video").setLevel(logging.ERROR)

    overrides = {"watch_list": watch_list.absolute()} if watch_list else {}
    site = load_site_config(config, overrides) if config else SiteConfig.model_validate(overrides)
    server_options = {"host": host, "port": port, "token": os.environ.get("PLATEREAD_TOKEN")}
    pipeline_options = {
        field.name: value
        for field in fields(PipelineConfig)
        if (value := getattr(pipeline_config, field.name)) != field.default
    }
    server = site.server.model_copy(update={key: value for key, value in server_options.items() if value})
    run_server(site.model_copy(update={"server": server, "pipeline": replace(site.pipeline, **pipeline_options)}))
