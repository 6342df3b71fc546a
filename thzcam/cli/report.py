"""Prints what a command found. Text from files is printed as text, never as terminal codes."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from thzcam.results.result import Result

JsonFlag = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def print_json(found: object) -> None:
    print(json.dumps(_plain(found), indent=2))


def print_facts(facts: list[tuple[str, str]]) -> None:
    width = max(len(label) for label, _ in facts) + 2
    for label, text in facts:
        print(f"{label + ':':{width}}" + "".join(s if s.isprintable() else " " for s in text))


def print_result(result: "Result", written: Iterable[Path]) -> None:
    print_facts(
        [
            ("Image", result.summary()),
            *(("Corrected", correction) for correction in result.corrections),
            *(("Warning", warning) for warning in result.warnings),
            ("Wrote", names_of(written)),
        ]
    )


def names_of(paths: Iterable[Path]) -> str:
    return ", ".join(map(_from_here, paths))


def _plain(value: Any) -> Any:
    """In JSON's own types. It has no NaN and no infinity, which become null."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case Mapping():
            return {key: _plain(item) for key, item in _with_kinds(value).items()}
        case list() | tuple():
            return list(map(_plain, value))
        case complex():
            return _plain([value.real, value.imag])
        case float() if not math.isfinite(value):
            return None
    return str(value) if isinstance(value, Path) else value


def _with_kinds(table: Mapping[str, Any]) -> dict[str, Any]:
    """Beside `warnings` come `warning_kinds`, and likewise for `corrections`."""
    kinds = {
        f"{name[:-1]}_kinds": [getattr(note, "kind", "unknown") for note in table[name]]
        for name in ("corrections", "warnings")
        if name in table and f"{name[:-1]}_kinds" not in table
    }
    return {**table, **kinds}


def _from_here(path: Path) -> str:
    with suppress(ValueError):
        path = path.relative_to(Path.cwd())
    return str(path)
