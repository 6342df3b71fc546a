"""Serves a modulator, a detector and a stage, and writes the bench file that reaches them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from thzcam.acquisition.bench import Bench
from thzcam.errors import InputError, require_choice
from thzcam.storage.files import StrPath, new_file
from thzcam_sim.bench import VirtualBench
from thzcam_sim.emulators import multimeter, newport, zaber
from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.control import SampleChanger
from thzcam_sim.emulators.dlpc900.controller import EmulatedDLPC900
from thzcam_sim.emulators.faults import Fault
from thzcam_sim.emulators.instrument import TextInstrument
from thzcam_sim.emulators.lockins import sr830, sr860
from thzcam_sim.emulators.wires import HAS_TERMINALS, LOOPBACK, on_socket, on_terminal
from thzcam_sim.scenes import Map

DETECTORS: dict[str, Callable[[Beam], TextInstrument]] = {
    "sr830": sr830.EmulatedSR830,
    "sr860": sr860.EmulatedSR860,
    "multimeter": multimeter.EmulatedMultimeter,
}
STAGES = {"zaber": zaber.EmulatedZaber, "newport": newport.EmulatedNewport, "none": None}
_HEADING = "# Written by thzcam sim serve, and good only while that runs.\n\n"
_QUICK_FILTER = {"time_constant_s": 1e-4, "slope_db": 12, "sensitivity_v": 1.0}
_DRIVER_KEYS: dict[str, dict[str, Any]] = {
    "sr830": _QUICK_FILTER,
    "sr860": _QUICK_FILTER,
    "multimeter": {"nplc": 0.02, "rs232": True},
    "zaber": {"microstep_um": zaber.MICROSTEP_UM},
    "newport": {},
}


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

    def inject(self, fault: str) -> None:
        """Script a fault such as "detector:late:50". The count starts now."""
        parsed = Fault.parse(fault)
        require_choice("served device", parsed.device, self.instruments)
        instrument = self.instruments[parsed.device]
        first, last = parsed.first + instrument.events, parsed.last + instrument.events
        instrument.faults.append(Fault(parsed.device, parsed.kind, first, last))
        if parsed.kind == "unhomed":
            instrument.homed = False

    def repair(self) -> None:
        for instrument in self.instruments.values():
            instrument.faults.clear()


@contextmanager
def serve(
    path: StrPath,
    bench: StrPath = "sim",
    *,
    detector: str = "sr830",
    stage: str = "zaber",
    faults: Iterable[str] = (),
    use_terminals: bool = False,
    timeout_s: float = 2.0,
) -> Iterator[ServedBench]:
    """Serve `bench`, such as "sim:realistic", in this process, and write its bench file to `path`.

    The file names the sockets, or with `use_terminals` the pseudo-terminals. A reply that is
    scripted to be late takes one and a half times `timeout_s`.
    """
    require_choice("detector", detector := detector.lower(), DETECTORS)
    require_choice("stage", stage := stage.lower(), STAGES)
    if use_terminals and not HAS_TERMINALS:
        raise InputError("This system has no pseudo-terminals. Use the sockets.")
    stated = Bench.load(bench)
    beam = Beam(VirtualBench.of(stated))
    instruments = {"modulator": EmulatedDLPC900(beam), "detector": DETECTORS[detector](beam)}
    if (emulator := STAGES[stage]) and stated.travel:
        instruments["stage"] = emulator(beam)
    served = ServedBench(Path(path), beam, instruments)
    for fault in faults:
        served.inject(fault)

    with ExitStack() as wires:
        for name, instrument in instruments.items():
            instrument.late_s = 1.5 * timeout_s
            served.ports[name] = wires.enter_context(on_socket(instrument))
            if HAS_TERMINALS and isinstance(instrument, TextInstrument):
                served.terminals[name] = wires.enter_context(on_terminal(instrument))
        tables = _device_tables(served, stated, detector, stage, use_terminals)
        tables = {name: table | {"timeout_s": timeout_s} for name, table in tables.items()}
        optics = {
            key: value for key, value in stated.tables["optics"].items() if key != "calibration"
        }
        optics |= {"chopped": stated.optics.chopped, "holder": stated.optics.holder}
        control = {"control_port": wires.enter_context(on_socket(SampleChanger(beam)))}
        _write(served.path, {"optics": optics, **tables, "sim": control})
        yield served


def _device_tables(
    served: ServedBench, stated: Bench, detector: str, stage: str, use_terminals: bool
) -> dict[str, dict[str, Any]]:
    ports, terminals = served.ports, served.terminals
    socket = f"TCPIP::{LOOPBACK}::{ports['detector']}::SOCKET"
    resource = f"ASRL{terminals['detector']}::INSTR" if use_terminals else socket
    tables = {
        "modulator": {
            "driver": "dlpc900",
            "emulator_port": ports["modulator"],
            "cell_px": served.instruments["modulator"].cell_px,
            "latency_ms": served.beam.virtual.settings.mask_time_ms,
        },
        "detector": {"driver": detector, "resource": resource, "visa_library": "@py"}
        | _DRIVER_KEYS[detector],
    }
    if "stage" in ports:
        port = terminals["stage"] if use_terminals else f"socket://{LOOPBACK}:{ports['stage']}"
        travel = {
            key: stated.tables["stage"][key] for key in ("limits_mm", "reference_mm", "direction")
        }
        tables["stage"] = {"driver": stage, "port": port} | _DRIVER_KEYS[stage] | travel
    return tables


def _write(path: Path, tables: dict[str, Any]) -> None:
    """Only a file that an earlier server wrote is replaced."""
    is_ours = path.is_file() and path.read_bytes().startswith(_HEADING.strip().encode())
    with new_file(path, overwrite=is_ours) as content:
        content.write((_HEADING + tomlkit.dumps(tables)).encode())
