"""Each emulator under its driver's name, and the keys of a bench file that suit it."""

from collections.abc import Callable
from typing import Any

from thzcam.acquisition.bench import Bench
from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.dlpc900.controller import EmulatedDLPC900
from thzcam_sim.emulators.faults import Faulty
from thzcam_sim.emulators.lockins.sr830 import EmulatedSR830
from thzcam_sim.emulators.lockins.sr860 import EmulatedSR860
from thzcam_sim.emulators.multimeter import EmulatedMultimeter
from thzcam_sim.emulators.stages.newport import EmulatedNewport
from thzcam_sim.emulators.stages.zaber import MICROSTEP_UM, EmulatedZaber
from thzcam_sim.emulators.stand_ins.alp import AlpLibrary
from thzcam_sim.emulators.stand_ins.nidaq import RISE_TIME_S, DaqmxLibrary

EMULATORS: dict[str, dict[str, Callable[[Beam], Faulty]]] = {
    "modulator": {"dlpc900": EmulatedDLPC900, "alp": AlpLibrary},
    "detector": {
        "sr830": EmulatedSR830,
        "sr860": EmulatedSR860,
        "multimeter": EmulatedMultimeter,
        "nidaq": DaqmxLibrary,
    },
    "stage": {"zaber": EmulatedZaber, "newport": EmulatedNewport},
}
_QUICK_FILTER = {"time_constant_s": 1e-4, "slope_db": 12, "sensitivity_v": 1.0}
_KEYS: dict[str, dict[str, Any]] = {
    "alp": {"library_folder": "stand-in"},
    "sr830": _QUICK_FILTER,
    "sr860": _QUICK_FILTER,
    "multimeter": {"nplc": 0.02, "rs232": True},
    "nidaq": {
        "channel": "Dev1/ai0",
        "trigger_channel": "Dev1/ai1",
        "range_v": 0.2,
        "sample_rate_hz": 200_000,
        "response_ms": round(7000 * RISE_TIME_S, 6),  # To within 0.1 %.
    },
    "zaber": {"microstep_um": MICROSTEP_UM},
}
_SHORTEST_TIME_CONSTANTS_S = {"sr830": 1e-5, "sr860": 1e-6}


def driver_keys(
    table: str, driver: str, emulator: Any, stated: Bench, acquisition: dict[str, Any]
) -> dict[str, Any]:
    keys = {"driver": driver} | _KEYS.get(driver, {})
    if table == "modulator":
        keys |= {
            "cell_px": emulator.cell_px,
            "latency_ms": emulator.beam.virtual.settings.mask_time_ms,
        }
    if table == "stage":
        keys |= {
            key: stated.tables[table][key] for key in ("limits_mm", "reference_mm", "direction")
        }
    if "rate_hz" in acquisition and driver in _SHORTEST_TIME_CONSTANTS_S:
        keys["time_constant_s"] = _SHORTEST_TIME_CONSTANTS_S[driver]
    return keys
