"""The way of the beam from the mask through the scene to the detector.

A coherent detector's field is linear in both the scene and the mask:
`masks @ weights + constant`, with the pair from `Transfer.to_mask_plane(scene)`.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import DTypeLike

from thzcam.control import checkpoint
from thzcam.optics.convolution import Field
from thzcam.optics.description import Description
from thzcam.optics.diffraction import diffusion, propagator

# Each round trip also spills over the rim, so an echo fades faster than its powers do.
_FAINTEST_ECHO, _MOST_ROUND_TRIPS = 0.01, 8
_FINER = 3  # Leaves a ninth of the power that varies within a pixel unaccounted for.


class Transfer:
    """The kernels and weights of one bench, on its own grid or one `refinement` times finer.

    Masks and scenes are (..., rows, cols) on that grid, and their precision is kept. With no
    holder the planes are twice as wide: the wafer's lit border leaks, and the beam passes round
    the sample.
    """

    def __init__(self, optics: Description, refinement: int = 1) -> None:
        self.optics, self.pixel_mm = optics, optics.pixel_mm / refinement
        rows, cols = self.shape = (optics.shape[0] * refinement, optics.shape[1] * refinement)
        top, left = (s // 2 * refinement if optics.holder == "none" else 0 for s in optics.shape)
        self.plane = (rows + 2 * top, cols + 2 * left)
        self.window = (..., slice(top, top + rows), slice(left, left + cols))
        self._down_mm = self.pixel_mm * (
            np.arange(self.plane[0])[:, None] - (self.plane[0] - 1) / 2
        )
        self._across_mm = self.pixel_mm * (np.arange(self.plane[1]) - (self.plane[1] - 1) / 2)
        self._blur = (
            diffusion(self.plane, self.pixel_mm, optics.blur_mm) if optics.blur_mm else None
        )

    @cached_property
    def beam(self) -> Field:
        """The field that falls on the wafer."""
        optics, k = self.optics, 2 * np.pi / self.optics.wavelength_mm
        down, across = (
            np.exp(
                -(((r - centre) / optics.beam_waist_mm) ** 2)
                + 1j * k * (np.sin(np.radians(tilt)) * r + r**2 / (2 * optics.beam_radius_mm))
            )
            for r, centre, tilt in zip(
                (self._down_mm, self._across_mm),
                optics.beam_centre_mm,
                optics.beam_tilt_deg,
                strict=True,
            )
        )
        if optics.beam_ripple is None:
            return np.asarray(down * across)
        return np.asarray(down * across * np.exp(self._log_ripple()))

    @cached_property
    def ripple_rms(self) -> float:
        """By what share the beam's field strays from a Gaussian's, where the masks are."""
        return float(self._log_ripple()[self.window].std()) if self.optics.beam_ripple else 0.0

    def _log_ripple(self) -> Field:
        weights = np.array(self.optics.beam_ripple) @ [1, 1j]
        rows, cols = self.cosines(weights.shape)
        return np.asarray(rows @ weights @ cols.T)

    def cosines(self, orders: tuple[int, ...]) -> list[Field]:
        """Of the beam's ripple, (side, orders) down and across. Beyond the masks they level off."""
        places = (self._down_mm[:, 0], self._across_mm)
        return [
            np.cos(np.pi * np.outer((mm / (side * self.pixel_mm) + 0.5).clip(0, 1), range(count)))
            for mm, side, count in zip(places, self.shape, orders, strict=True)
        ]

    @cached_property
    def pickup(self) -> Field:
        """What the detector collects of a unit field at each point behind the scene."""
        optics = self.optics
        mode = np.exp(-(self._down_mm**2 + self._across_mm**2) / optics.detector_mode_mm**2)
        if optics.detection == "bucket" or optics.detector_mm == np.inf:
            return np.asarray(mode + 0j)
        geometry = (self.pixel_mm, optics.wavelength_mm, optics.detector_mm, optics.propagation)
        return np.asarray(mode * _aperture_field(self.shape, self.plane, *geometry))

    @cached_property
    def _times_beam(self) -> Callable[[Field], Field]:
        return multiplier(self.beam)

    @cached_property
    def _times_pickup(self) -> Callable[[Field], Field]:
        return multiplier(self.pickup)

    def embed(self, image: Field, outside: float = 0.0) -> Field:
        """Put a mask or a scene into the whole plane."""
        if self.plane == self.shape:
            return image
        plane = np.full((*image.shape[:-2], *self.plane), outside, image.dtype)
        plane[self.window] = image
        return plane

    def propagate(self, field: Field, times: int = 1) -> Field:
        """Carry a field on the whole plane over the stand-off, in either direction."""
        optics = self.optics
        if (distance_mm := times * optics.standoff_mm) == 0:
            return field
        geometry = (self.pixel_mm, optics.wavelength_mm, distance_mm, optics.propagation)
        return propagator(self.plane, *geometry)(field)

    def illumination(self, masks: Field, leak_weight: Field | float = 1.0) -> Field:
        """The field that each mask throws on the scene's whole plane.

        For a weighted sum of masks, `leak_weight` is the sum of the weights.
        """
        leak, opening = self.optics.leak, self.embed(masks)
        if self._blur:
            opening = self._blur(opening)
        if leak:
            opening = (1 - leak) * opening + leak * leak_weight
        return self.propagate(self._times_beam(opening))

    def to_mask_plane(self, scene: Field, outside: float = 0.0) -> tuple[Field, Field]:
        """The field at the detector per open mask pixel, and the field that leaks regardless."""
        return self.through_wafer(self.sensitivity(scene, outside))

    def sensitivity(self, scene: Field, outside: float = 1.0) -> Field:
        """The field at the detector per unit field just behind the wafer, on the whole plane."""
        return self.propagate(self.collected(scene, outside))

    def collected(self, scene: Field, outside: float = 1.0) -> Field:
        """The field at the detector per unit field that falls on the sample.

        What the sample does not pass goes back to the wafer, and returns as the echo.
        """
        collected = direct = self._times_pickup(self.embed(scene, outside))
        if echo := self.optics.echo:
            reflected = self.reflected(scene)
            for _ in range(min(math.ceil(math.log(_FAINTEST_ECHO, abs(echo))), _MOST_ROUND_TRIPS)):
                collected = direct + reflected * self.propagate(collected, 2)
        return collected

    def reflected(self, scene: Field) -> Field:
        """The amplitude of a round trip from each point of the sample's plane."""
        return np.asarray(self.optics.echo * (1 - abs(self.embed(scene, outside=1.0))))

    def through_wafer(self, sensitivity: Field) -> tuple[Field, Field]:
        """The pair of `to_mask_plane`, from a `sensitivity`."""
        leak, weights = self.optics.leak, self._times_beam(sensitivity)
        constant = (
            leak * weights.sum((-2, -1)) if leak else np.zeros(weights.shape[:-2], weights.dtype)
        )
        if self._blur:
            weights = self._blur(weights)
        return ((1 - leak) * weights if leak else weights)[self.window], constant

    def by_cosines(self, sensitivity: Field, orders: int) -> Iterator[tuple[Field, Field]]:
        """What a unit of each cosine in the beam adds to `through_wafer`, for each order down."""
        down, across = (waves.T.astype(np.float32) for waves in self.cosines((orders, orders)))
        lines = sensitivity.astype(np.complex64) * across[:, None]
        return (self.through_wafer(lines * cosine[:, None]) for cosine in down)

    def to_scene_plane(self, masks: Field, leak_weight: Field | float = 1.0) -> Field:
        """The field at the detector per unit of each scene pixel: `to_mask_plane` transposed."""
        return self._times_pickup(self.illumination(masks, leak_weight))[self.window]

    def bucket_weights(self, masks: Field) -> Field:
        """The power that a bucket detector collects from each point of the whole plane."""
        if (masks < 0).any():
            return np.asarray(
                self.bucket_weights(masks.clip(min=0)) - self.bucket_weights((-masks).clip(min=0))
            )
        # To a power detector, a grey is a share of the power.
        return np.asarray(abs(self._times_pickup(self.illumination(np.sqrt(masks)))) ** 2)

    def pixel_powers(self, masks: Field) -> Field:
        """`bucket_weights`, from the field within each pixel rather than from its mean field."""
        if self._finer is None:
            return self.bucket_weights(masks)
        fine = self._finer.bucket_weights(masks.repeat(_FINER, -2).repeat(_FINER, -1))
        rows = fine.reshape(*fine.shape[:-2], self.plane[0], _FINER, -1).mean(axis=-2)
        return np.asarray(np.mean([rows[..., col::_FINER] for col in range(_FINER)], axis=0))

    @cached_property
    def _finer(self) -> "Transfer | None":
        spreads = self.optics.standoff_mm or self.optics.blur_mm
        return (
            Transfer(self.optics, _FINER) if spreads and self.shape == self.optics.shape else None
        )

    def rows(self, masks: Field, dtype: DTypeLike) -> Field:
        """What each scene pixel adds under each mask: to the field, or to a bucket's power."""
        bucket, done = self.optics.detection == "bucket", 0
        rows = np.empty(masks.shape, dtype if bucket else np.result_type(dtype, np.complex64))
        for part in in_parts(masks, dtype):
            rows[done : (done := done + len(part))] = (
                self.pixel_powers(part)[self.window] if bucket else self.to_scene_plane(part)
            )
        return rows

    def intensities(self, masks: Field, scene: Field) -> Field:
        """The intensity at the detector for each of `masks`."""
        if self.optics.detection == "bucket":
            plane = self.embed(scene, outside=1.0)
            return np.concatenate(
                [np.tensordot(self.pixel_powers(part), plane, 2) for part in in_parts(masks)]
            )
        return np.asarray(abs(field_at_detector(masks, *self.to_mask_plane(scene, 1.0))) ** 2)

    def signal(self, masks: Field, scene: Field) -> Field:
        """What a lock-in reads under each of `masks`, before gain and offset."""
        if self.optics.detection == "field":
            weights, constant = self.to_mask_plane(scene, 1.0)
            return field_at_detector(masks, weights, constant * is_single(masks))
        intensities = self.intensities(masks, scene)
        if self.optics.chopped == "source":
            return intensities
        return as_chopped(intensities, self.unlit_intensity(scene), masks)

    def unlit_intensity(self, scene: Field) -> float:
        """The intensity at the detector with the projector off, when the whole wafer transmits."""
        falling = self.propagate(self.beam)
        if self.optics.detection == "bucket":
            return float((abs(falling * self.pickup) ** 2 * self.embed(scene, outside=1.0)).sum())
        return float(abs((falling * self.collected(scene)).sum()) ** 2)


def is_single(masks: Field) -> Field:
    """False for a ±1 mask, which stands for a difference, in which all that is constant cancels."""
    return np.asarray(masks.min(axis=(1, 2)) >= 0)


def as_chopped(intensities: Field, unlit: Field | float, masks: Field) -> Field:
    """With a chopped projector, a lock-in reads what the mask takes away from the `unlit` wafer.

    `intensities` are (masks, ...).
    """
    return np.asarray(np.multiply.outer(is_single(masks), unlit) - intensities)


def field_at_detector(masks: Field, weights: Field, constant: Field) -> Field:
    """Sum one scene's `weights` under each of `masks`."""
    pairs = np.stack([weights.real.ravel(), weights.imag.ravel()], axis=1)
    sums = [part.reshape(len(part), len(pairs)) @ pairs for part in in_parts(masks, pairs.dtype)]
    return np.asarray(np.concatenate(sums) @ [1, 1j] + constant)


def in_parts(masks: Field, dtype: DTypeLike = np.float64) -> Iterator[Field]:
    """The masks as floats, in parts that fit a processor's cache."""
    size = max(1, 2**17 // (masks.shape[1] * masks.shape[2]))
    for start in range(0, max(len(masks), 1), size):
        checkpoint()
        yield masks[start : start + size].astype(dtype)


def multiplier(factor: Field) -> Callable[[Field], Field]:
    """Multiplies by `factor`, and keeps single precision single."""
    if (factor == 1).all():
        return lambda field: field.astype(np.result_type(field, np.complex64), copy=False)
    single = factor.astype(np.complex64)
    return lambda field: field * (single if field.dtype.char in "fF" else factor)


@lru_cache(maxsize=8)
def _aperture_field(
    aperture: tuple[int, int],
    plane: tuple[int, int],
    pixel_mm: float,
    wavelength_mm: float,
    distance_mm: float,
    model: str,
) -> Field:
    margins = [((whole - side) // 2,) * 2 for side, whole in zip(aperture, plane, strict=True)]
    opening = np.pad(np.ones(aperture), margins)
    return propagator(plane, pixel_mm, wavelength_mm, distance_mm, model)(opening)
