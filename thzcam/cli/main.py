"""The entry point of `thzcam`."""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module

from thzcam.cli import commands
from thzcam.cli.app import app
from thzcam.errors import Error


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit. An error that a user can cause is one message, no traceback."""
    # The libraries load a million objects, and to search those for cycles takes over a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A Windows code page lacks λ, and most names.
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    try:
        app(arguments, prog_name="thzcam")
    except Error as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("Error: Out of memory. Close other programs, or use fewer masks or --jobs.")
