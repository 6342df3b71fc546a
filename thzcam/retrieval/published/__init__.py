"""The methods that Reiche and Jung compare: three classical solvers, and three starts for them."""

from typing import Any

# What their paper changes for the camera's matrices, whose rows are far from isotropic.
DIFFRACTION_OPTIONS: dict[str, dict[str, Any]] = {"twf": {"lower_bound": 0.001, "upper_bound": 500}}
