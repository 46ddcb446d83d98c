"""The command line: every subcommand, and what they all share."""

from typing import Annotated, Any

import typer

from ftree_cli import __version__
from ftree_cli.commands.compile import compile
from ftree_cli.commands.distmat import distmat
from ftree_cli.commands.effects import effects
from ftree_cli.commands.fit import fit
from ftree_cli.commands.importance import importance
from ftree_cli.commands.options import with_option_groups
from ftree_cli.commands.predict import predict
from ftree_cli.commands.process import reported_failures
from ftree_cli.commands.reorder import reorder
from ftree_cli.commands.report import report
from ftree_cli.commands.rules import rules
from ftree_cli.commands.score import score
from ftree_cli.commands.show import show
from ftree_cli.reports.console import set_quiet
from ftree_cli.tables.formats import check_format

COMMANDS = (fit, rules, predict, importance, distmat, reorder, show, score, effects, report, compile)


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_ftree)
    for command in COMMANDS:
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
