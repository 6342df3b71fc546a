"""Checks what users give against type annotations: arguments, fields and tables of a bench file."""

import inspect
import reprlib
from collections.abc import Callable, Hashable, Mapping
from functools import cache, wraps
from typing import (
    Annotated,
    Any,
    Literal,
    ParamSpec,
    TypeVar,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from thzcam.errors import InputError, require_choice

Built = TypeVar("Built")
Arguments = ParamSpec("Arguments")


def _no_flag(value: object) -> object:
    """Pydantic would take True for 1."""
    if isinstance(value, bool | np.bool_):
        raise ValueError("Input should be a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_no_flag)]
Finite = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_no_flag)]
Positive = Annotated[Finite, Field(gt=0)]
NotNegative = Annotated[Finite, Field(ge=0)]
Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_no_flag)]  # Files hold 64 bits.
Count = Annotated[Whole, Field(ge=1)]


def valid(name: str, value: object, annotation: Any) -> Any:
    """`value` as the annotation's type. A choice among words may be in any letter case."""
    return _checker(annotation)(name, value)


@cache
def _checker(annotation: Any) -> Callable[[str, object], Any]:
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    # In a tuple, since pydantic takes no configuration for a bare dataclass.
    adapter = TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))

    def choose(name: str, value: object) -> object:
        require_choice(name, word := value.lower() if isinstance(value, str) else value, choices)
        return word

    def convert(name: str, value: object) -> Any:
        try:
            return adapter.validate_python((value,))[0]
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"{name} cannot be {_brief(value)}. {reason}.") from None

    return choose if choices and all(isinstance(choice, str) for choice in choices) else convert


def numbers(name: str, values: object) -> NDArray[Any]:
    """`values` as an array, if they are real or complex numbers."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be an array whose rows have one length.") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must be an array of numbers, not of {array.dtype}.")
    return array


def checked(
    *unchecked: str,
) -> Callable[[Callable[Arguments, Built]], Callable[Arguments, Built]]:
    """Make a function check its arguments, but for those named, such as arrays."""

    def decorate(function: Callable[Arguments, Built]) -> Callable[Arguments, Built]:
        signature = inspect.signature(function)

        @wraps(function)
        def checking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Built:
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                raise InputError(f"{function.__name__}: {error}.") from None
            annotations = _annotations(function)
            for name in bound.arguments.keys() & annotations.keys() - set(unchecked):
                bound.arguments[name] = valid(name, bound.arguments[name], annotations[name])
            return function(*bound.args, **bound.kwargs)

        return checking

    return decorate


def check_fields(instance: object) -> None:
    """For a dataclass's `__post_init__`, frozen or not."""
    values, kind = vars(instance), cast(Hashable, type(instance))
    for name, check in _checkers(kind).items():
        values[name] = check(name, values[name])


def build(factory: Callable[..., Built], options: Mapping[str, Any], table: str) -> Built:
    """Call `factory` with the keys of `[table]`, each checked against its annotation."""
    parameters = {
        name: parameter
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    annotations = _annotations(factory.__init__ if inspect.isclass(factory) else factory)
    values = {}
    for key, value in options.items():
        require_choice(f"key of [{table}]", key, parameters)
        values[key] = valid(f"[{table}] {key}", value, annotations.get(key, Any))
        if isinstance(value, bool) and not isinstance(values[key], bool):  # In a lab's own driver.
            raise InputError(f"[{table}] {key} takes a number, not true or false.")
    required = (name for name, p in parameters.items() if p.default is p.empty)
    if missing := [name for name in required if name not in options]:
        raise InputError(f"[{table}] lacks {', '.join(missing)}.")
    return factory(**values)


@cache
def _annotations(annotated: Any) -> dict[str, Any]:
    return get_type_hints(annotated, include_extras=True)


@cache
def _checkers(kind: Any) -> dict[str, Callable[[str, object], Any]]:
    """Hashing an annotation takes longer than checking a value, and fits make many `Optics`."""
    return {name: _checker(annotation) for name, annotation in _annotations(kind).items()}


def _brief(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 128:  # Python refuses to print the longest.
        return "so large a number"
    return reprlib.repr(value)
