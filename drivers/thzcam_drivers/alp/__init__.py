"""Vialux's ALP controllers, through ALP4lib and Vialux's own library."""

from thzcam_drivers.alp.modulator import ALP

__all__ = ["ALP"]
