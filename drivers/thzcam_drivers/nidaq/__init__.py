"""A detector's voltage on an NI data acquisition device, through nidaqmx and NI's own driver."""

from thzcam_drivers.nidaq.detector import NIDAQ

__all__ = ["NIDAQ"]
