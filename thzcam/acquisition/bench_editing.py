"""Changes to a bench file, each checked before it is written."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.bench_text import MAX_BYTES
from thzcam.storage.files import StrPath, free_name, new_file
from thzcam.storage.nexus import check_replaceable
from thzcam.storage.text import read_text

_MAX_EDITED = 20_000  # Characters: six templates, which tomlkit still parses between two keys.


def bench_text(source: str) -> str:
    """The text of a bench file, even a faulty one, or of a ready-made bench."""
    return read_text(source, MAX_BYTES) if Path(source).is_file() else Bench.load(source).text


def save_bench(text: str, path: StrPath, overwrite: bool = False) -> None:
    """Write a bench file, unless `text` is not one."""
    Bench.parse(text, Path(path).absolute().parent)
    check_replaceable(path, overwrite)
    with new_file(path, overwrite) as content:
        content.write(text.encode())


def adopt_calibration(source: str, calibration: Path) -> Path:
    """Name a calibration in the bench file, and return that file, to be connected afresh.

    Comments are kept. A ready-made bench has no file, so it is given one beside the calibration.
    """
    if not (path := Path(source).absolute()).is_file():
        path = free_name(calibration.with_name("simulator.toml"))
    near = calibration.is_relative_to(path.parent)
    name = (calibration.relative_to(path.parent) if near else calibration).as_posix()
    text = with_setting(bench_text(source), "optics", "calibration", name)
    save_bench(text, path, overwrite=True)
    return path


def settings_of(text: str) -> dict[tuple[str, str], Any] | None:
    """Each value by its table and key, in lower case. None if `text` cannot be edited by key."""
    try:
        tables = tomlkit.parse(text).unwrap() if len(text) <= _MAX_EDITED else None
    except TOMLKitError:
        return None
    if tables is None or not all(isinstance(table, dict) for table in tables.values()):
        return None
    return {(t.lower(), k.lower()): v for t, table in tables.items() for k, v in table.items()}


def with_setting(text: str, table: str, key: str, value: object) -> str:
    """`text` with one value changed, or removed if it is None. All else stays as it was typed."""
    document = tomlkit.parse(text)
    values = document.setdefault(_as_spelt(table, document), tomlkit.table())
    if value is None:
        values.pop(_as_spelt(key, values), None)
    else:
        values[_as_spelt(key, values)] = value
    return tomlkit.dumps(document)


def line_of_error(text: str, message: str) -> int | None:
    """The line, from 1, that a complaint about a bench file is about, if it names one.

    That is the line which the TOML parser gives, or else that of the first key named, or else the
    heading of the table named.
    """
    if parsed := re.search(r"\(at line (\d+), column", message):
        return int(parsed[1])
    words, table, found = re.findall(r"[\w-]+", message.lower()), "", []
    for number, line in enumerate(text.lower().split("\n"), start=1):
        if heading := re.match(r"\s*\[([\w.-]+)\]", line):
            table = heading[1]
            if table in words:
                found.append((len(words) + words.index(table), False, number))
        elif (key := re.match(r"\s*([\w-]+)\s*=", line)) and key[1] in words:
            found.append((words.index(key[1]), table not in words, number))
    return min(found)[2] if found else None


def _as_spelt(name: str, table: Iterable[str]) -> str:
    return next((key for key in table if key.lower() == name), name)
