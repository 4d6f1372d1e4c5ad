"""The `plateread` command."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from plateread.cli.console import run_command
from plateread.io.urls import mask_credentials

# Each command is the function of the same name, or the `app`, in the module of the same name in this package.
COMMANDS = ("read", "explain", "video", "redact", "serve", "bench", "synth", "train", "memory")
TYPER_SETTINGS: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}


class _LazyGroup(TyperGroup):
    """Imports a command's module only when it is used, so that no command adds to another's start-up time."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name}")
        parent = typer.Typer(**TYPER_SETTINGS)
        if hasattr(module, "app"):
            parent.add_typer(module.app, name=cmd_name)
        else:
            parent.command(cmd_name)(getattr(module, cmd_name))
        return typer.main.get_group(parent).commands[cmd_name]

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):  # a usage error quotes the arguments
                error.message = mask_credentials(message)  # type: ignore[attr-defined]
            raise


app = typer.Typer(cls=_LazyGroup, help="Read vehicle licence plates.", no_args_is_help=True, **TYPER_SETTINGS)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"plateread {version('plateread')}")
        raise typer.Exit


VersionOption = Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")]


@app.callback()
def _declare_options(version: VersionOption = False) -> None:
    pass


def main() -> None:
    """Run the `plateread` command with the process's arguments, and exit."""
    run_command(lambda: app(prog_name="plateread"))
