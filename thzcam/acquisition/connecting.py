"""Finds and connects the devices of a bench, among them a lab's own classes and functions."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from typing import Any

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.devices import Detector, Device, Modulator, Reading, Stage
from thzcam.errors import InputError
from thzcam.optics.masks import Masks

AnyModulator = Modulator | Callable[[Masks], object]
AnyDetector = Detector | Callable[[], Any]
_KINDS: dict[str, type[Device]] = {"modulator": Modulator, "detector": Detector, "stage": Stage}


def connect(bench: Bench, own: Mapping[str, object]) -> dict[str, Any]:
    """A device for each table of `bench`, but for those of a caller's `own`."""
    given = {name: as_device(name, device) for name, device in own.items() if device is not None}
    wanted = dict.fromkeys(["modulator", "detector", *bench.devices])
    drivers = {name: driver_of(bench, name) for name in wanted if name not in given}
    if (given or not bench.simulated) and not {"chopped", "holder"} <= bench.tables[
        "optics"
    ].keys():
        raise InputError(
            'With real instruments, [optics] must state chopped = "source" or "projector", '
            'and holder = "opaque" or "none". No fit reveals these two, and either one wrong '
            "gives a wrong image that looks right."
        )
    with ExitStack() as opened:
        devices = {
            name: opened.enter_context(closing(driver.from_bench(bench, name)))
            for name, driver in drivers.items()
        }
        opened.pop_all()
    return devices | given


def driver_of(bench: Bench, table: str) -> Any:
    """The class that `[table]` names, if it is that kind of device."""
    driver, kind, name = bench.driver(table), _KINDS[table], bench.devices[table].driver
    if not (inspect.isclass(driver) and issubclass(driver, kind)):
        raise InputError(f"[{table}] driver {name!r} is no subclass of thzcam.{kind.__name__}.")
    if inspect.isabstract(driver):
        lacking = ", ".join(sorted(vars(driver)["__abstractmethods__"]))
        raise InputError(f"[{table}] driver {name!r} lacks the method {lacking}.")
    return driver


def as_device(table: str, device: object) -> Any:
    """The device itself, or one that calls the function given in its place."""
    if isinstance(device, kind := _KINDS[table]):
        return device
    if kind is not Stage and callable(device) and not inspect.isclass(device):
        return (_Showing if kind is Modulator else _Asking)(device)
    or_function = " or a function" * (kind is not Stage)
    raise InputError(
        f"{table} must be an instance of thzcam.{kind.__name__}{or_function}, not "
        f"{reprlib.repr(device)}."
    )


class _Function(Device):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.units = str(getattr(function, "unit", ""))  # As a QCoDeS parameter has them.

    def identity(self) -> str:
        named = getattr(self._function, "__name__", type(self._function).__name__)
        return str(getattr(self._function, "full_name", named))


class _Showing(_Function, Modulator):
    def show(self, mask: Masks) -> None:
        self._function(mask)


class _Asking(_Function, Detector):
    def read(self) -> Reading:
        return Reading.of(self._function())
