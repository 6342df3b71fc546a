"""The judge that ends a run once its image is as certain as was asked."""

import math

from thzcam.storage.run import Run


def uncertainty_of(run: Run) -> float:
    """The rms uncertainty of a run's image; infinite while a warning stands against it."""
    from thzcam.imaging.reconstruction import reconstruct  # Other runs need not load torch.

    result = reconstruct(run, seed=run.info.plan.seed if run.info.plan else 0)
    return math.inf if result.warnings or result.rms_uncertainty is None else result.rms_uncertainty
