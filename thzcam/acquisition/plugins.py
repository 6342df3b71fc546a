"""Finds devices, mask sources and ready-made benches by entry point, or in a lab's own module."""

import sys
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from thzcam.errors import InputError, require_choice


@cache
def _group(kind: str) -> EntryPoints:
    return entry_points(group=f"thzcam.{kind}")


def names(kind: str) -> list[str]:
    """The installed "modulators", "detectors", "stages", "masks" or "benches"."""
    return sorted(_group(kind).names)


def find(kind: str, name: str, what: str) -> Any:
    """Load one of them. `what` names it in the error if there is none."""
    spelt = {known.lower(): known for known in names(kind)}
    require_choice(what, str(name).lower(), spelt)
    return _group(kind)[spelt[name.lower()]].load()


def find_own(name: str, folder: Path, may_import: bool) -> Any:
    """What "module:Class" names. The module is on Python's path, or in `folder`."""
    module, _, attribute = name.partition(":")
    if module not in sys.modules:
        if not may_import:
            raise InputError(
                f"The bench stored in this run names the driver {name!r}, and a run file is not "
                "trusted to import code.",
                "Name your own bench file with --bench, or import that module first.",
            )
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # Last, so that no file there hides a library.
        invalidate_caches()
        try:
            import_module(module)
        except Exception as error:
            raise InputError(
                f"The driver {name!r} cannot be imported: {error!r}. Its module must lie beside "
                "the bench file, or on Python's path."
            ) from error
    members = getattr(sys.modules[module], "__dict__", {})  # A lazy attribute would import more.
    if attribute not in members:
        raise InputError(f"The module {module} has no class {attribute!r}.")
    return members[attribute]
