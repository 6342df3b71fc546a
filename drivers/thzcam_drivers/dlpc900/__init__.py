"""Texas Instruments' DLPC900 controller (LightCrafter 6500 and 9000), over USB HID."""

from thzcam_drivers.dlpc900.modulator import DLPC900

__all__ = ["DLPC900"]
