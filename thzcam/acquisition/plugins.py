"""Finds devices, mask sources and ready-made benches by entry point."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from thzcam.errors import require_choice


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
