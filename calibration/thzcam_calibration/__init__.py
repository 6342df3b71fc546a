"""Fits the model of the bench to a run of a known target."""

from thzcam_calibration.drawing import save_target_drawing
from thzcam_calibration.fit import Fit
from thzcam_calibration.fitting import calibrate
from thzcam_calibration.matrices import save_matrices

__all__ = ["Fit", "calibrate", "save_matrices", "save_target_drawing"]
