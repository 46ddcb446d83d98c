"""The command line: every subcommand, and what they all share."""

import importlib
from typing import Annotated, Any

import typer

from ftree_cli import __version__
from ftree_cli.commands.options import with_option_groups
from ftree_cli.commands.process import reported_failures
from ftree_cli.reports.console import set_quiet
from ftree_cli.tables.formats import check_format

# Each is the function of that name, in the module of that name.
COMMANDS = ["fit", "rules", "predict", "importance", "distmat", "reorder"]
COMMANDS += ["show", "score", "effects", "report", "compile"]


def build_app(first_argument: str = "") -> typer.Typer:
    """If the `first_argument` names a command, the others are not loaded."""
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_ftree)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        command = getattr(importlib.import_module(f"ftree_cli.commands.{name}"), name)
        app.command()(reported_failures()(with_option_groups(command, _apply_shared_options)))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ftree {__version__}")
        raise typer.Exit


def _ftree(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Predict whole curves from tabular predictors with trees, forests and RuleFit, and explain why."""


def _apply_shared_options(arguments: dict[str, Any]) -> None:
    set_quiet(arguments.get("quiet", False))
    check_format(arguments.get("format"))
