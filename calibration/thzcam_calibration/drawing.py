"""The standard target, drawn to scale."""

from pathlib import Path

import numpy as np

from thzcam.errors import require_choice
from thzcam.optics.model import Optics
from thzcam.optics.parameters import Array
from thzcam.optics.target import apertures_mm
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable

_MM_PER_INCH = 25.4
# The layout: a rim that a holder can grip, and room for the ruler and for the lines of `_notes`.
_MARGIN_MM, _RIM_MM, _RULER_MM, _NOTES_MM, _NARROWEST_MM = 10.0, 15.0, 50.0, 64.0, 120.0
_CUT, _GUIDE = "#ff0000", "#0000ff"  # Cutters tell what to cut from what to score by colour.


def save_target_drawing(optics: Optics, path: StrPath, overwrite: bool = False) -> None:
    """Write a PDF or SVG at 1:1, with the cuts in red and their places in a table."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    require_choice("format for the drawing", suffix := Path(path).suffix.lower(), (".pdf", ".svg"))
    field_mm = np.multiply(optics.shape, optics.pixel_mm)
    # With no holder the beam passes round the sample, so the foil must end where the field does.
    foil_mm = field_mm + (2 * _RIM_MM if optics.holder == "opaque" else 0)
    width_mm = max(_NARROWEST_MM, foil_mm[1] + 2 * _MARGIN_MM)
    top_mm, below_mm = -foil_mm[0] / 2 - _MARGIN_MM, foil_mm[0] / 2 + _MARGIN_MM
    bottom_mm, left_mm = below_mm + _NOTES_MM, _MARGIN_MM - width_mm / 2
    figure = Figure((width_mm / _MM_PER_INCH, (bottom_mm - top_mm) / _MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-width_mm / 2, width_mm / 2), ylim=(bottom_mm, top_mm))
    axes.set_axis_off()

    def outline(edges_mm: Array, colour: str, name: str) -> None:
        top, bottom, left, right = edges_mm.flat
        box = Rectangle((left, top), right - left, bottom - top, fill=False, linewidth=0.2)
        box.set(edgecolor=colour, gid=name)
        axes.add_patch(box)

    outline(np.outer(field_mm, (-0.5, 0.5)), _GUIDE, "field")
    outline(np.outer(foil_mm, (-0.5, 0.5)), _CUT, "foil")
    for number, aperture in enumerate(apertures_mm(optics), start=1):
        outline(aperture, _CUT, f"aperture-{number}")
    axes.text(0, -foil_mm[0] / 2 - 2, "top: row 0 of the masks", ha="center", size=7, color=_GUIDE)
    axes.plot(left_mm + np.arange(0, _RULER_MM + 1, 10), [below_mm] * 6, "|-", c=_GUIDE, lw=0.4)
    axes.text(left_mm + _RULER_MM + 2, below_mm, f"{_RULER_MM:g} mm", va="center", size=8)
    axes.text(left_mm, below_mm + 6, _notes(optics), va="top", size=8, family="monospace")
    with new_file(check_replaceable(path, overwrite), overwrite) as content:
        figure.savefig(content, format=suffix[1:], bbox_inches=figure.bbox_inches)


def _notes(optics: Optics) -> str:
    rows, cols = optics.shape
    edges = ["".join(f"{edge:9.3f}" for edge in aperture) for aperture in apertures_mm(optics)]
    return "\n".join(
        [
            f"thzcam target for {rows} x {cols} pixels of {optics.pixel_mm:g} mm",
            "",
            "Print at 100 % and check the ruler. Cut the red lines",
            "from metal foil. Centre the field of view on the masks,",
            "so that it looks like this when a mask looks as it",
            "does on the screen.",
            "",
            "Edges of the apertures, in mm from the middle:",
            "".join(f"{name:>9}" for name in ("top", "bottom", "left", "right")),
            *edges,
        ]
    )
