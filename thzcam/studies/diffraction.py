"""Reiche and Jung under diffraction: quality against stand-off, and their figures 11 and 12."""

from matplotlib.figure import Figure

from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.studies.drawing import add_legend, galleries, grid, plot_methods
from thzcam.studies.image_trial import ImageTrial, image_trials
from thzcam.studies.study import Pictures, Row, Study, distinct, where

METHODS = ("twf", "drgd", "deepinit", "deepinit-clipped", DEFAULT_METHOD)
_STANDOFFS_MM = (1.25, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0)
_GALLERY_MM = (1.25, 5.0, 20.0)


def _trials(quick: bool, pictures: Pictures) -> list[ImageTrial]:
    return image_trials(pictures, METHODS, quick, _GALLERY_MM if quick else _STANDOFFS_MM)


def _curves(rows: list[Row]) -> Figure:
    cases = [(d, r) for d in distinct(rows, "dataset") for r in distinct(rows, "sampling_rate")]
    figure, panels = grid(len(cases) // 3, 3, (3.6, 2.2), sharex=True, sharey=True)
    for axes, (dataset, rate) in zip(panels.flat, cases, strict=True):
        case = where(rows, dataset=dataset, sampling_rate=rate)
        plot_methods(axes, case, "standoff_mm", "ssim", f"{dataset}, m/n = {rate:g}")
        axes.label_outer()
    add_legend(figure, columns=len(METHODS))
    return figure


def _gallery(rows: list[Row]) -> Figure:
    def block(dataset: str, mm: float) -> tuple[str, list[Row]]:
        return f"{dataset} at {mm:g} mm", where(rows, dataset=dataset, standoff_mm=mm)

    return galleries(
        [[block(name, mm) for name in distinct(rows, "dataset")] for mm in _GALLERY_MM]
    )


STUDY = Study(_trials, {"": _curves, "-gallery": _gallery}, uses_pictures=True)
