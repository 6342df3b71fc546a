"""`Result`: an image, how far to trust it, and how it was made."""

from thzcam.results.data import Image as Image
from thzcam.results.data import ResultData
from thzcam.results.export.formats import export
from thzcam.storage.files import StrPath


class Result(ResultData):
    """What `reconstruct` gives. `ResultData` lists its fields."""

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write a figure (.png, .pdf) or the numbers (.npy, .tiff, .csv, .h5)."""
        export(self, path, overwrite)
