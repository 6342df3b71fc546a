"""Pictures for a notebook, which shows whatever an object's `_repr_png_` returns."""

from collections.abc import Callable
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCREEN_DPI = 96


def png_of(figure: "Figure") -> bytes:
    figure.savefig(picture := BytesIO(), format="png", dpi=_SCREEN_DPI)
    return picture.getvalue()


def png_of_plot(draw: Callable[["Axes"], object]) -> bytes:
    """What `draw` puts on one pair of axes."""
    from matplotlib.figure import Figure  # Matplotlib takes long to import.

    figure = Figure((6.4, 3.2), layout="constrained")
    draw(figure.add_subplot())
    return png_of(figure)
