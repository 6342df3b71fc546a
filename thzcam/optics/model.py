"""`Optics`: a bench, and the readings that it gives."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from thzcam.errors import InputError
from thzcam.optics.description import Description, Distance
from thzcam.optics.limits import check_size
from thzcam.validation import build, numbers, valid

if TYPE_CHECKING:
    from thzcam.optics.transfer import Transfer


class Optics(Description):
    """The geometry and the imperfections of a bench. The fields are those of `Description`."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """From a table whose keys are the names of the fields."""
        return build(cls, settings, "optics")

    def settings(self) -> dict[str, Any]:
        """Strings, numbers and pairs that `from_settings` takes. What is unknown is left out."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: (value.real, value.imag) if isinstance(value, complex) else value
            for name, value in values.items()
            if value is not None
        }

    def at_standoff(self, standoff_mm: float) -> Self:
        """The same bench with the sample moved, which changes the detector's distance too."""
        moved_mm = valid("standoff_mm", standoff_mm, Distance) - self.standoff_mm
        return replace(self, standoff_mm=standoff_mm, detector_mm=self.detector_mm - moved_mm)

    @cached_property
    def transfer(self) -> "Transfer":
        from thzcam.optics.transfer import Transfer  # Reading a file should not load SciPy.

        return Transfer(self)

    def predict(self, masks: ArrayLike, scene: ArrayLike) -> NDArray[Any]:
        """The noise-free reading for each mask, as X + iY for a field. An unknown gain counts as 1.

        `scene` is the amplitude transmission, or for a bucket detector that of the intensity.
        """
        masks, scene = self.checked_masks(masks), numbers("The scene", scene)
        if scene.shape != self.shape:
            raise InputError(f"The scene must be numbers of shape {self.shape}, not {scene.shape}.")
        if self.detection == "bucket" and scene.dtype.kind == "c":
            raise InputError("A bucket detector sees no phase: pass abs(scene) ** 2.")
        scene = scene.astype(np.result_type(scene, np.float64))
        readings = self.reading_of(self.transfer.signal(masks, scene))
        if self.detection == "field":
            readings *= np.exp(1j * np.radians(self.signal_phase_deg or 0))
        return readings

    def matrix(self, masks: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """The paper's complex A, (masks, rows * cols), with no gain or echo: intensity = |A x|².

        For a bucket detector it is real, and intensity = A x. `dtype` sets the precision.
        """
        masks = self.checked_masks(masks)
        return self.transfer.rows(masks, dtype).reshape(len(masks), math.prod(self.shape))

    def checked_masks(self, masks: ArrayLike) -> NDArray[Any]:
        """`masks` as (count, rows, cols) from 0 to 1, or from -1 where the detector allows that.

        They come as int8, or as float32 if there are greys among them.
        """
        masks = numbers("The masks", masks)
        if masks.shape[1:] != self.shape:
            raise InputError(
                f"The masks have the shape {masks.shape}, but these optics need "
                f"(count, {self.shape[0]}, {self.shape[1]})."
            )
        check_size(self.shape, len(masks))
        if masks.dtype.kind == "c":
            raise InputError(f"Masks must be real numbers, not {masks.dtype}.")
        lowest, highest = masks.min(initial=0), masks.max(initial=0)
        if not (lowest >= -1 and highest <= 1):
            raise InputError(
                "Masks may hold only 0 (blocks) to 1 (transmits), or ±1 for differential "
                f"readings. These hold other values, from {float(lowest):g} to {float(highest):g}."
            )
        if lowest < 0 and self.detection == "coherent":
            raise InputError(
                "A ±1 mask stands for the difference of two readings, which only a linear "
                'detector allows. Set detection = "bucket" or "field" if that is what you have, or '
                "give the two 0/1 masks with a reading each."
            )
        if masks.dtype.kind == "f" and any((mask != mask.round()).any() for mask in masks):
            return masks.astype(np.float32, copy=False)
        return masks.view(np.int8) if masks.itemsize == 1 else masks.astype(np.int8)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_settings, (self.settings(),)  # Without the cached kernels.
