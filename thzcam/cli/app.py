"""The Typer application on which each module in `commands` registers its command."""

import typer

app = typer.Typer(
    help="Drive a terahertz single-pixel camera and recover its images. Start with: thzcam demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
