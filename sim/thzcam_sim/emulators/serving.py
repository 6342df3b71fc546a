"""Serves a modulator, a detector and a stage, and writes the bench file that reaches them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from thzcam.acquisition.bench import Bench
from thzcam.errors import InputError, require_choice
from thzcam.storage.files import StrPath, new_file
from thzcam.validation import Positive, checked, valid
from thzcam_sim.bench import VirtualBench
from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.catalogue import EMULATORS, driver_keys
from thzcam_sim.emulators.control import SampleChanger
from thzcam_sim.emulators.faults import Fault
from thzcam_sim.emulators.instrument import Instrument, TextInstrument
from thzcam_sim.emulators.wires import HAS_TERMINALS, LOOPBACK, on_socket, on_terminal
from thzcam_sim.scenes import Map

_HEADING = "# Written by thzcam sim serve, and good only while that runs.\n\n"


@dataclass
class ServedBench:
    """The emulators, their ports and their terminals, by "modulator", "detector" and "stage"."""

    path: Path
    beam: Beam
    instruments: dict[str, Any]
    ports: dict[str, int] = field(default_factory=dict)
    terminals: dict[str, str] = field(default_factory=dict)

    def place(self, scene: str | Map) -> None:
        with self.beam.changing() as virtual:
            virtual.place(scene)

    @checked()
    def inject(self, fault: str) -> None:
        """Script a fault such as "detector:late:50". The count starts now."""
        parsed, parts = Fault.parse(fault), self.instruments | {"trigger": self.beam.trigger}
        require_choice("served device", parsed.device, parts)
        part = parts[parsed.device]
        if parsed.device != "trigger" and not isinstance(part, Instrument):
            require_choice("fault of a stand-in", parsed.kind, ["silent"])
        first, last = parsed.first + part.events, parsed.last + part.events
        part.faults.append(Fault(parsed.device, parsed.kind, first, last))
        if parsed.kind == "unhomed":
            self.instruments["stage"].homed = False

    def repair(self) -> None:
        for part in (*self.instruments.values(), self.beam.trigger):
            part.faults.clear()


@contextmanager
@checked("faults")
def serve(
    path: StrPath,
    bench: StrPath = "sim",
    *,
    modulator: str = "dlpc900",
    detector: str = "sr830",
    stage: str = "zaber",
    rate_hz: Positive | None = None,
    faults: Iterable[str] = (),
    use_terminals: bool = False,
    timeout_s: Positive = 2.0,
) -> Iterator[ServedBench]:
    """Serve `bench`, such as "sim:realistic", in this process, and write its bench file to `path`.

    The file names the sockets, or with `use_terminals` the pseudo-terminals. "alp" and "nidaq"
    have no wire, and serve this process only. With `rate_hz`, or if `bench` has one, the file asks
    for hardware triggers. A reply that is scripted to be late takes 1.5 times `timeout_s`.
    """
    drivers = {"modulator": modulator.lower(), "detector": detector.lower(), "stage": stage.lower()}
    for name, driver in drivers.items():
        require_choice(name, driver, [*EMULATORS[name], *["none"] * (name == "stage")])
    if use_terminals and not HAS_TERMINALS:
        raise InputError("This system has no pseudo-terminals. Use the sockets.")
    stated = Bench.load(bench)
    if drivers["stage"] == "none" or not stated.travel:
        del drivers["stage"]
    beam = Beam(VirtualBench.of(stated))
    instruments = {name: EMULATORS[name][driver](beam) for name, driver in drivers.items()}
    served = ServedBench(Path(path), beam, instruments)
    for fault in valid("faults", faults, list[str]):
        served.inject(fault)

    acquisition = stated.tables.get("acquisition", {}) | ({"rate_hz": rate_hz} if rate_hz else {})
    with ExitStack() as wires:
        tables = {"optics": _optics_table(stated)}
        for name, driver in drivers.items():
            tables[name] = driver_keys(name, driver, instruments[name], stated, acquisition)
            tables[name] |= _connect(served, name, wires, use_terminals, timeout_s)
        control = {"control_port": wires.enter_context(on_socket(SampleChanger(beam)))}
        _write(served.path, tables | {"acquisition": acquisition, "sim": control})
        yield served


def _connect(
    served: ServedBench, name: str, wires: ExitStack, use_terminals: bool, timeout_s: float
) -> dict[str, Any]:
    """Put one instrument within reach, and give the keys that reach it."""
    instrument = served.instruments[name]
    if not isinstance(instrument, Instrument):
        wires.enter_context(instrument.installed())
        return {}
    instrument.late_s = 1.5 * timeout_s
    port = served.ports[name] = wires.enter_context(on_socket(instrument))
    if HAS_TERMINALS and isinstance(instrument, TextInstrument):
        served.terminals[name] = wires.enter_context(on_terminal(instrument))
    terminal = served.terminals.get(name) if use_terminals else None
    resource = f"ASRL{terminal}::INSTR" if terminal else f"TCPIP::{LOOPBACK}::{port}::SOCKET"
    keys: dict[str, dict[str, Any]] = {
        "modulator": {"emulator_port": port},
        "detector": {"resource": resource, "visa_library": "@py"},
        "stage": {"port": terminal or f"socket://{LOOPBACK}:{port}"},
    }
    return keys[name] | {"timeout_s": timeout_s}


def _optics_table(stated: Bench) -> dict[str, Any]:
    optics = {key: value for key, value in stated.tables["optics"].items() if key != "calibration"}
    return optics | {"chopped": stated.optics.chopped, "holder": stated.optics.holder}


def _write(path: Path, tables: dict[str, Any]) -> None:
    """Only a file that an earlier server wrote is replaced."""
    is_ours = path.is_file() and path.read_bytes().startswith(_HEADING.strip().encode())
    with new_file(path, overwrite=is_ours) as content:
        content.write((_HEADING + tomlkit.dumps(tables)).encode())
