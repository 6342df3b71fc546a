"""The kinds of figure that the studies share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from thzcam.studies.study import Row, distinct, mean, where

_LABELS = {
    "ssim": "SSIM",
    "psnr_db": "PSNR (dB)",
    "cpu_s": "CPU time (s)",
    "cos2": "cos² with the truth",
    "sampling_rate": "sampling rate m/n",
    "standoff_mm": "stand-off (mm)",
}
# A method keeps its colour from figure to figure.
_STYLES = {
    "wf": "C7v-",
    "twf": "C0s-",
    "twf-complex": "C0s:",
    "rk": "C9^-",
    "drgd": "C2D-",
    "deepinit": "C1o-",
    "deepinit-clipped": "C1o:",
    "deepinit-pnp": "C3*-",
    "spectral": "C4x-",
    "spectral-truncation": "C4x:",
}


def grid(rows: int, cols: int, panel_in: tuple[float, float], **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((cols * panel_in[0], rows * panel_in[1] + 0.5), layout="constrained")
    return figure, figure.subplots(rows, cols, squeeze=False, **sharing)


def add_legend(figure: Figure, columns: int) -> None:
    """The first panel's legend, for all."""
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False)


def plot_methods(axes: Axes, rows: list[Row], across: str, up: str, title: str) -> None:
    """A curve for each method, of the mean over the pictures."""
    places = distinct(rows, across)
    for method in distinct(rows, "method"):
        means = [mean(where(rows, method=method, **{across: place}), up) for place in places]
        axes.plot(places, means, _STYLES[method], label=method, markersize=4)
    axes.set(xscale="log", yscale="log" if up == "cpu_s" else "linear", title=title)
    axes.set(xlabel=_LABELS[across], ylabel=_LABELS[up])
    axes.set_xticks(places, [f"{place:g}" for place in places])
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.grid(alpha=0.3)


def against_rate(rows: list[Row], columns: Sequence[str]) -> Figure:
    """A panel for each data set and column."""
    datasets = distinct(rows, "dataset")
    figure, panels = grid(len(datasets), len(columns), (3.6, 2.8))
    for dataset, line in zip(datasets, panels, strict=True):
        for column, axes in zip(columns, line, strict=True):
            plot_methods(axes, where(rows, dataset=dataset), "sampling_rate", column, dataset)
    add_legend(figure, columns=4)
    return figure


def galleries(blocks: Sequence[Sequence[tuple[str, list[Row]]]]) -> Figure:
    """Titled blocks of the first picture, each with the truth, as methods by sampling rates."""
    rows = blocks[0][0][1]
    tall, wide = len(distinct(rows, "method")), len(distinct(rows, "sampling_rate")) + 1
    size_in = (len(blocks[0]) * (0.56 * wide + 1.3), len(blocks) * (0.56 * tall + 0.6))
    figure = Figure(size_in)
    places = figure.subfigures(len(blocks), len(blocks[0]), squeeze=False)
    for place, (title, rows) in zip(places.flat, (b for line in blocks for b in line), strict=True):
        _gallery(place, title, where(rows, picture=0))
    return figure


def _gallery(place: FigureBase, title: str, rows: list[Row]) -> None:
    methods, rates = distinct(rows, "method"), distinct(rows, "sampling_rate")
    axes = place.add_axes((0.27, 0.02, 0.71, 0.82))
    for down, method in enumerate(methods):
        pictures = [row["image"] for row in where(rows, method=method)] + [rows[0]["truth"]]
        for across, picture in enumerate(pictures):
            extent = (across - 0.48, across + 0.48, down + 0.48, down - 0.48)
            axes.imshow(picture, "gray", vmin=0, vmax=1, extent=extent, interpolation="nearest")
    axes.set(xlim=(-0.5, len(rates) + 0.5), ylim=(len(methods) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(rates) + 1), [*(f"{rate:g}" for rate in rates), "truth"])
    axes.set_yticks(range(len(methods)), methods)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=8)
    axes.set_title(f"{title}, by m/n", fontsize=10)


def picture_row(pictures: Sequence[tuple[str, Any]], brightest: float, colours: str) -> Figure:
    figure, panels = grid(1, len(pictures), (2.1, 2.2))
    for axes, (title, picture) in zip(panels.flat, pictures, strict=True):
        axes.imshow(picture, colours, vmin=0, vmax=brightest, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return figure
