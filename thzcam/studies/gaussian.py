"""Reiche and Jung with complex Gaussian matrices: their figures 4 to 8, and 1."""

from matplotlib.figure import Figure

from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.studies.drawing import against_rate, galleries
from thzcam.studies.image_trial import image_trials
from thzcam.studies.study import Row, Study, distinct, where

_METHODS = (
    "wf",
    "twf",
    "twf-complex",
    "rk",
    "drgd",
    "deepinit",
    "deepinit-clipped",
    DEFAULT_METHOD,
)
_STARTS = ("spectral-truncation", "spectral", "drgd")


def _gallery(rows: list[Row]) -> Figure:
    return galleries([[(name, where(rows, dataset=name)) for name in distinct(rows, "dataset")]])


QUALITY = Study(
    lambda quick, pictures: image_trials(pictures, _METHODS, quick),
    {"": lambda rows: against_rate(rows, ("ssim", "psnr_db", "cpu_s")), "-gallery": _gallery},
    uses_pictures=True,
)
STARTS = Study(
    lambda quick, pictures: image_trials(pictures, _STARTS, quick),
    {"": lambda rows: against_rate(rows, ("cpu_s", "cos2"))},
    uses_pictures=True,
)
