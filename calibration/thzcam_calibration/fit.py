"""`Fit`: what `calibrate` gives."""

from pathlib import Path

from thzcam.display import png_of
from thzcam.errors import require_choice
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable
from thzcam_calibration.evidence import Evidence


class Fit(Evidence):
    """A calibration, with the evidence for it."""

    def save_figure(self, path: StrPath, overwrite: bool = False) -> None:
        """One page, as PDF, PNG or SVG: the fit, its residuals, the beam and the table."""
        from thzcam_calibration.figure import draw  # Matplotlib is slow to load.

        suffix = check_figure(path, overwrite)
        with new_file(path, overwrite) as content:
            draw(self).savefig(content, format=suffix[1:])

    def _repr_png_(self) -> bytes:
        from thzcam_calibration.figure import draw

        return png_of(draw(self))


def check_figure(path: StrPath, overwrite: bool) -> str:
    """The suffix of a place to which `Fit.save_figure` can write."""
    suffix = Path(path).suffix.lower()
    require_choice("format for the figure", suffix, (".pdf", ".png", ".svg"))
    check_replaceable(path, overwrite)
    return suffix
