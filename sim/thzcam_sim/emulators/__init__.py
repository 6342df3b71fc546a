"""Instruments that speak their real protocols on loopback, as views of one virtual bench."""

from thzcam_sim.emulators.control import place_sample
from thzcam_sim.emulators.faults import Fault
from thzcam_sim.emulators.serving import ServedBench, serve

__all__ = ["Fault", "ServedBench", "place_sample", "serve"]
