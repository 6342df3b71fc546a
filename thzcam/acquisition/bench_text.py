"""Reads the TOML of a bench file, within limits that keep it quick whatever the text."""

import re
import tomllib
from typing import Any

from thzcam.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 16  # Of tables and arrays. A bench needs 5, for a beam's map in [sim.optics].
_SMALLEST, _LARGEST = 1e-30, 2**63  # TOML's integers have 64 bits.
_TOO_DEEP = f"Its tables, keys or arrays are nested beyond the limit of {MAX_DEPTH}."

# tomllib needs memory by the square of a dotted key's parts, so those are counted first.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?m)(?:^|[\[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_DEPTH}}}")


def read_tables(text: str) -> dict[str, Any]:
    """The tables, with their keys in lower case."""
    if len(text) > MAX_BYTES:
        raise InputError(f"It has {len(text):,} characters, beyond the limit of {MAX_BYTES:,}.")
    if _LONG_KEY.search(text):
        raise InputError(_TOO_DEEP)
    try:
        parsed = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"This is not valid TOML: {error}. Text needs quotes (single ones for a Windows "
            "path), and numbers a decimal point."
        ) from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError:  # Python converts no more than 4,300 digits.
        raise _beyond_the_limits("A number") from None
    tables: dict[str, Any] = _checked(parsed, "", depth=0)
    return tables


def _checked(value: Any, key: str, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(value, list):
        return [_checked(item, key, depth + 1) for item in value]
    if isinstance(value, dict):
        lowered = {}
        for name, item in value.items():
            if name.lower() in lowered:
                raise InputError(f"{name} is given twice, in different letter case.")
            lowered[name.lower()] = _checked(item, name, depth + 1)
        return lowered
    size = abs(value) if isinstance(value, int | float) else 0
    if 0 < size < _SMALLEST or _LARGEST <= size < float("inf"):
        raise _beyond_the_limits(key)
    return value


def _beyond_the_limits(what: str) -> InputError:
    return InputError(
        f"{what} is beyond the limits for a number: 0, inf, or a size from {_SMALLEST:g} to "
        f"{_LARGEST:.1g}."
    )
