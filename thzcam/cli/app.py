"""The Typer application on which each module in `commands` registers its command."""

from typing import Annotated

import typer

app = typer.Typer(
    help="Drive a terahertz single-pixel camera and recover its images. Start with: thzcam demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"thzcam {version('thzcam')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """The options that come before a command."""
