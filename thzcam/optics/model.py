"""`Optics`: the geometry and the imperfections of a bench."""

import math
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property
from numbers import Complex, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from thzcam.errors import InputError, require_choice, require_whole
from thzcam.optics.limits import check_size

if TYPE_CHECKING:
    from thzcam.optics.transfer import Transfer

CHOICES = {
    "propagation": ("rayleigh-sommerfeld", "fresnel"),
    "detection": ("coherent", "bucket"),
    "chopped": ("source", "projector"),
    "holder": ("opaque", "none"),
}
_Rule = tuple[str, Callable[[float], bool]]
_FINITE: _Rule = ("a finite number", math.isfinite)
_POSITIVE: _Rule = ("above 0 and finite", lambda value: 0 < value < math.inf)
_DISTANCE: _Rule = ("0 or more, and finite", lambda value: 0 <= value < math.inf)
_WIDTH: _Rule = ("above 0, or inf", lambda value: value > 0)
_NUMBERS: dict[str, _Rule] = {
    "pixel_mm": _POSITIVE,
    "wavelength_mm": _POSITIVE,
    "standoff_mm": _DISTANCE,
    "detector_mm": ("0 or more, or inf", lambda value: value >= 0),
    "gain": ("finite and not 0", lambda value: 0 < abs(value) < math.inf),
    "offset": _FINITE,
    "blur_mm": _DISTANCE,
    "beam_waist_mm": _WIDTH,
    "beam_radius_mm": ("a number other than 0, or inf", lambda value: abs(value) > 0),
    "detector_mode_mm": _WIDTH,
    "signal_phase_deg": _FINITE,
}
_MAY_BE_UNKNOWN = ("gain", "signal_phase_deg")


@dataclass(frozen=True)
class Optics:
    """A bench, ideal by default. Pairs are (row, column), measured from the middle of the grid."""

    shape: tuple[int, int]
    pixel_mm: float
    wavelength_mm: float
    standoff_mm: float  # From the wafer to the sample.
    detector_mm: float  # From the sample to the detector; inf behind a lens.
    propagation: str = "rayleigh-sommerfeld"
    detection: str = "coherent"
    gain: float | None = None  # Reading per unit intensity; None if unknown.
    offset: float = 0.0
    leak: complex = 0j  # The amplitude that passes a blocked pixel.
    blur_mm: float = 0.0  # The diffusion length in the wafer.
    beam_waist_mm: float = math.inf
    beam_centre_mm: tuple[float, float] = (0.0, 0.0)
    beam_tilt_deg: tuple[float, float] = (0.0, 0.0)
    beam_radius_mm: float = math.inf  # Of the wavefront; negative if it converges.
    detector_mode_mm: float = math.inf
    signal_phase_deg: float | None = None  # In a lock-in's X-Y plane; None takes it from each run.
    chopped: str = "source"
    holder: str = "opaque"

    def __post_init__(self) -> None:
        normal: dict[str, object] = {}
        for side in (shape := _pair("shape", self.shape)):
            require_whole("Each side of shape", side, at_least=1)
        normal["shape"] = shape = tuple(map(int, shape))
        check_size(shape)
        for name, choices in CHOICES.items():
            normal[name] = str(getattr(self, name)).lower()
            require_choice(name, normal[name], choices)
        for name, rule in _NUMBERS.items():
            if getattr(self, name) is not None or name not in _MAY_BE_UNKNOWN:
                normal[name] = _number(name, getattr(self, name), rule)
        for name in ("beam_centre_mm", "beam_tilt_deg"):
            normal[name] = tuple(
                _number(name, v, _FINITE) for v in _pair(name, getattr(self, name))
            )
        normal["leak"] = _leak(self.leak)
        vars(self).update(normal)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """From a table whose keys are the names of the fields."""
        for key in settings:
            require_choice("key of [optics]", key, (field.name for field in fields(cls)))
        required = (field.name for field in fields(cls) if field.default is MISSING)
        if missing := [name for name in required if name not in settings]:
            raise InputError(f"[optics] lacks {', '.join(missing)}.")
        return cls(**settings)

    def settings(self) -> dict[str, Any]:
        """Strings, numbers and pairs that `from_settings` takes. What is unknown is left out."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        settings["leak"] = (self.leak.real, self.leak.imag)
        return {name: value for name, value in settings.items() if value is not None}

    def at_standoff(self, standoff_mm: float) -> Self:
        """The same bench with the sample moved, which changes the detector's distance too."""
        moved = replace(self, standoff_mm=standoff_mm)
        return replace(moved, detector_mm=self.detector_mm - (standoff_mm - self.standoff_mm))

    @cached_property
    def transfer(self) -> "Transfer":
        from thzcam.optics.transfer import Transfer  # Reading a file should not load SciPy.

        return Transfer(self)

    def predict(self, masks: ArrayLike, scene: ArrayLike) -> NDArray[np.float64]:
        """The noise-free reading for each mask. An unknown gain counts as 1.

        `scene` is the amplitude transmission, or for a bucket detector that of the intensity.
        """
        masks, scene = self.checked_masks(masks), np.asarray(scene)
        if scene.shape != self.shape or scene.dtype.kind not in "biufc":
            raise InputError(f"The scene must be numbers of shape {self.shape}, not {scene.shape}.")
        if self.detection == "bucket" and scene.dtype.kind == "c":
            raise InputError("A bucket detector sees no phase: pass abs(scene) ** 2.")
        scene = scene.astype(np.result_type(scene, np.float64))
        intensities = self.transfer.intensities(masks, scene)
        if self.chopped == "projector":
            unlit = self.transfer.unlit_intensity(scene)
            intensities = np.where((masks < 0).any((1, 2)), 0, unlit) - intensities
        return np.asarray((self.gain or 1.0) * intensities + self.offset)

    def matrix(self, masks: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """The paper's complex A, (masks, rows * cols), without gain: intensity = |A x|².

        For a bucket detector it is real, and intensity = A x. `dtype` sets the precision.
        """
        from thzcam.optics.transfer import in_parts

        masks, transfer, bucket = (
            self.checked_masks(masks),
            self.transfer,
            self.detection == "bucket",
        )
        kind = dtype if bucket else np.result_type(dtype, np.complex64)
        matrix, done = np.empty(masks.shape, kind), 0
        for part in in_parts(masks, dtype):
            matrix[done : (done := done + len(part))] = (
                transfer.bucket_weights(part)[transfer.window]
                if bucket
                else transfer.to_scene_plane(part)
            )
        return matrix.reshape(len(masks), math.prod(self.shape))

    def checked_masks(self, masks: ArrayLike) -> NDArray[np.int8]:
        """`masks` as (count, rows, cols) of 0 and 1, or of ±1 where the detector allows that."""
        masks = np.asarray(masks)
        if masks.shape[1:] != self.shape:
            raise InputError(
                f"The masks have the shape {masks.shape}, but these optics need "
                f"(count, {self.shape[0]}, {self.shape[1]})."
            )
        check_size(self.shape, len(masks))
        if masks.dtype.kind not in "biuf":
            raise InputError(f"Masks must be real numbers, not {masks.dtype}.")
        lowest, highest = masks.min(initial=0), masks.max(initial=0)
        in_range = lowest >= -1 and highest <= 1
        if not in_range or (masks.dtype.kind == "f" and (masks != masks.round()).any()):
            raise InputError(
                "Masks may hold only 0 (blocks) and 1 (transmits), or ±1 for differential "
                f"readings. These hold other values, from {float(lowest):g} to {float(highest):g}."
            )
        if lowest < 0 and self.detection == "coherent":
            raise InputError(
                "A ±1 mask stands for the difference of two readings, which only a bucket "
                'detector allows. Set detection = "bucket" if that is what you have, or give the '
                "two 0/1 masks with a reading each."
            )
        return masks.view(np.int8) if masks.itemsize == 1 else masks.astype(np.int8)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_settings, (self.settings(),)  # Without the cached kernels.


def _pair(name: str, value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 2:
        raise InputError(f"{name} must be a pair of numbers, not {value!r}.")
    return tuple(value)


def _number(name: str, value: object, rule: _Rule) -> float:
    meaning, holds = rule
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not holds(float(value)):
        raise InputError(f"{name} must be {meaning}, not {value}.")
    return float(value)


def _leak(value: Any) -> complex:
    parts = (value.real, value.imag) if isinstance(value, Complex) else _pair("leak", value)
    leak = complex(*(_number("leak", part, _FINITE) for part in parts))
    if abs(leak) >= 1:
        raise InputError(f"leak is an amplitude, whose size must be below 1, not {abs(leak):g}.")
    return leak
