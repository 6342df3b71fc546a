"""Where a doubt becomes a warning."""

# Fitted to random benches: `python benchmarks/rough_benches.py --refit` prints the best values.
ERROR_SCALE, ERROR_POWERS = 0.198, (0.4, -0.16, -1.55, 0.47, 0.48, 3.91, 0.36)  # Of `risk.Signs`.
LEAST_EXPECTED_SSIM = 0.9  # Over 2,500 benches, 8 % of the good images then warn.
UNEXPLAINED_WITHOUT_PRIOR = 0.35  # The share of the contrast that a new reading would miss.

UNEXPLAINED = 0.8  # With this much missed, the error bars of any method mean little.
PHASE_IN_DOUBT = 0.19  # The share of its structure, which is about an SSIM of 0.8.

# These only choose among warnings, or spare the time of a closer look.
UNDERDETERMINED = 1.6  # The optimism of a fit that spends over a third of its readings.
SUSPICIOUS = 0.25  # Unexplained: as much as a right bench leaves of a busy scene.

MIN_READINGS = 30  # With fewer, the scatter that the tests above rest on is itself in doubt.
HALVES_DISAGREE = 1.6  # Two halves of one scene predict each other within this factor.
SLIP_IS_BETTER = 0.6  # Readings that are out of step fit no better than noise, so this is ample.
ORDER_IS_BETTER = 0.98  # A wrong order costs half as much again, unless it is nearly the same.
IMPLAUSIBLE_DRIFT = 0.35  # Sources warm up by 20 % at most.
MAX_PHASE_SD_RAD = 0.1  # 0.026 mm of polyethylene at 0.35 THz.
NEVER_ALIGNED = 5  # Of the seven properties of the beam's path. Under 1 % of random benches do.
LEAST_DETAILS = 4  # That the geometry must resolve across the field of view.
