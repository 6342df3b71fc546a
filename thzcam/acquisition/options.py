"""Checks a table of the bench file against the parameters of what it configures."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_type_hints

from thzcam.errors import InputError, require_choice

Built = TypeVar("Built")


def build(factory: Callable[..., Built], options: Mapping[str, Any], table: str) -> Built:
    """Call `factory` with the keys of `[table]`, each checked against its annotation."""
    from pydantic import TypeAdapter, ValidationError

    parameters = {
        name: parameter
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    annotated = factory.__init__ if inspect.isclass(factory) else factory
    hints, checked = get_type_hints(annotated, include_extras=True), {}
    for key, value in options.items():
        require_choice(f"key of [{table}]", key, parameters)
        try:
            checked[key] = TypeAdapter(hints.get(key, Any)).validate_python(value)
        except ValidationError as error:
            raise InputError(f"[{table}] {key} = {value!r}: {error.errors()[0]['msg']}.") from None
        if isinstance(value, bool) and not isinstance(checked[key], bool):
            raise InputError(f"[{table}] {key} takes a number, not true or false.")
    required = (name for name, p in parameters.items() if p.default is p.empty)
    if missing := [name for name in required if name not in options]:
        raise InputError(f"[{table}] lacks {', '.join(missing)}.")
    return factory(**checked)
