"""The `dossel` command. Each subcommand is a thin shell over the function of its name."""

import os
import sys
import threading
from importlib import import_module
from typing import Annotated

import typer

import dossel

_COMMANDS = {
    "Survey a flight": ("demo", "survey", "open", "export", "prepare"),
    "Teach and map": ("train", "segment", "evaluate", "regions", "cutout"),
    "Repeat the published experiments": ("compare", "compare_regions"),
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _panel, _names in _COMMANDS.items():
    for _name in _names:
        _module = import_module(f"dossel.cli.{_name}")
        _parser = getattr(_module, "Command", None)
        app.command(_name.replace("_", "-"), cls=_parser, rich_help_panel=_panel)(_module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"dossel {dossel.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find roads, buildings, boats and clearings in aerial frames of forest.

    Start with `dossel demo`, then `dossel survey FOLDER -o RUN`.

    Exit status: 0 all done; 1 done, but some frames failed; 2 nothing done.
    """


def main() -> None:
    try:
        app(prog_name="dossel")
    except SystemExit as ending:
        # A job that was stopped may have left threads inside ONNX Runtime or GDAL. Python's own
        # exit would wait for them, or abort under them; all that had to be saved has been.
        if ending.code in (2, 130) and threading.active_count() > 1:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(ending.code))
        raise
