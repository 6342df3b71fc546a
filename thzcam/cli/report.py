"""Prints what a command found. Text from files is printed as text, never as terminal codes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from thzcam.results.result import Result
from thzcam.workflows.describing import Facts


def print_facts(facts: Facts) -> None:
    width = max(len(label) for label, _ in facts) + 2
    for label, text in facts:
        print(f"{label + ':':{width}}" + "".join(s if s.isprintable() else " " for s in text))


def print_result(result: Result, written: Iterable[Path]) -> None:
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


def _from_here(path: Path) -> str:
    with suppress(ValueError):
        path = path.relative_to(Path.cwd())
    return str(path)
