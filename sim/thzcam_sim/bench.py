"""The virtual bench: a sample, a mask and a stage position in, a detector's signal out."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np

from thzcam.acquisition.bench import Bench, Travel
from thzcam.errors import InputError
from thzcam.optics.masks import Masks, bernoulli
from thzcam.optics.model import Optics
from thzcam.optics.transfer import Transfer, as_chopped, field_at_detector, in_parts
from thzcam.validation import build
from thzcam_sim.motion import moves, pose
from thzcam_sim.scenes import DRYING, Map, Points, find_scene
from thzcam_sim.settings import SimSettings

REFINEMENT = 3  # So that no solver is tested against its own discretisation.
_SPIKE_FACTORS = (0.0, 0.0, 2.0, 3.0, -1.0)
_READINGS_PER_MOVE = 10
_RIPPLE_ORDERS, _RIPPLE_REACH = 16, 6  # More orders than a calibration fits.
_DARK_SHARE = 1e-4  # Behind a blocked beam, the noise is that of a sample this transparent.


class VirtualBench:
    """`optics` are the truth, with the stage at its reference. Any thread may use the bench."""

    def __init__(
        self,
        optics: Optics,
        settings: SimSettings | None = None,
        travel: Travel | None = None,
        folder: Path = Path(),
    ) -> None:
        self.settings = settings or SimSettings()
        faults: dict[str, Any] = {"echo": self.settings.echo, "beam_ripple": _ripple(self.settings)}
        self._optics = Optics.from_settings(
            optics.settings()
            | {name: value for name, value in faults.items() if np.any(value)}
            | self.settings.optics
        )
        self._travel, self._folder, self._lock = travel, folder, RLock()
        self._rng = np.random.default_rng(self.settings.seed)
        self._readings, self._previous = 0, math.nan
        self.position_mm = travel.reference_mm if travel else 0.0
        self.mask: Masks = np.zeros(optics.shape, np.int8)
        self._known: tuple[Callable[[Masks], Map], float] | None = None
        self.place(self.settings.scene)

    @classmethod
    def of(cls, bench: Bench) -> Self:
        """The one virtual bench behind the simulated devices of a bench file."""
        if "sim" not in bench.shared:
            # A calibration is an estimate of the truth, and must not become it.
            stated = Bench.parse(bench.text, bench.folder, use_calibration=False)
            settings = build(SimSettings, bench.tables.get("sim", {}), "sim")
            bench.shared["sim"] = cls(stated.optics, settings, stated.travel, bench.folder)
        virtual: Self = bench.shared["sim"]
        return virtual

    @property
    def optics(self) -> Optics:
        """The truth at the stage's present position."""
        if (travel := self._travel) is None:
            return self._optics
        standoff_mm = travel.axis(self._optics).standoff_mm(self.position_mm)
        return self._optics.at_standoff(max(0.0, standoff_mm))

    def place(
        self,
        scene: str | Map,
        shift_mm: tuple[float, float] | None = None,
        rotation_deg: float | None = None,
    ) -> None:
        """Put in a sample: a scene's name, a picture file or an array. It lies as the last did."""
        draw = find_scene(scene, self._folder)
        with self._lock:
            self.scene, self._draw = scene, draw
            if shift_mm is not None:
                self.settings = replace(self.settings, shift_mm=shift_mm)
            if rotation_deg is not None:
                self.settings = replace(self.settings, rotation_deg=rotation_deg)
            self._known = None

    def move_to(self, position_mm: float) -> None:
        with self._lock:
            self.position_mm = position_mm
            self._known = None

    def show(self, mask: Masks) -> None:
        if mask.shape != self._optics.shape:
            raise InputError(f"The bench shows masks of {self._optics.shape}, not {mask.shape}.")
        self.mask = mask

    def truth(self, at_reading: float | None = None) -> Map:
        """What a perfect camera would show, now or at a reading: the mean over each pixel."""
        reading = self._readings if at_reading is None else at_reading
        return _block_sums(self._fine_scene(reading)) / REFINEMENT**2

    def steady_signal(self) -> float:
        """What the detector settles to under the present mask, with no noise and no faults."""
        with self._lock:
            return float(self._optics.reading_of(self._intensities(self.mask[None]))[0].real)

    def read(self) -> complex:
        """One reading of the present mask as X + iY, with noise, drift, lag and spikes."""
        return complex(self.read_many(self.mask[None])[0])

    def read_many(self, masks: Masks) -> Map:
        """As `show` and `read` for each mask in turn."""
        self.show(masks[-1])
        with self._lock:
            if not moves(self.settings) and self._draw not in DRYING:
                return self._read_still(masks)
            parts = []
            first_move = -self._readings % _READINGS_PER_MOVE or _READINGS_PER_MOVE
            for part in np.split(masks, range(first_move, len(masks), _READINGS_PER_MOVE)):
                parts.append(self._read_still(part))
                if self._readings % _READINGS_PER_MOVE == 0:
                    self._known = None
            return np.concatenate(parts)

    def _read_still(self, masks: Masks) -> Map:
        settings, count = self.settings, len(masks)
        signal = self._intensities(masks)
        if settings.drift:
            warmth = 1 - np.exp(-(self._readings + np.arange(count)) / settings.drift_readings)
            signal *= 1 + settings.drift * (warmth - 0.6)
        signal = self._optics.reading_of(signal) - self._optics.offset
        if lag := settings.lag:
            previous = self._previous if self._readings else signal[0]
            signal[:] = list(accumulate([previous, *signal], lambda a, b: b + lag * (a - b)))[1:]
        self._previous, self._readings = signal[-1], self._readings + count
        if settings.spike_rate:
            struck = self._rng.random(count) < settings.spike_rate
            signal[struck] *= self._rng.choice(_SPIKE_FACTORS, struck.sum())
        noise = self.noise_sd * self._rng.standard_normal(2 * count).view(complex)
        turn = cmath.rect(1, math.radians(settings.phase_deg))
        return np.asarray((signal + self._optics.offset) * turn + noise)

    def _fine_scene(self, reading: float) -> Map:
        optics, settings = self._optics, self.settings
        down, across = (
            (np.arange(side * REFINEMENT) + 0.5 - side * REFINEMENT / 2)
            * optics.pixel_mm
            / REFINEMENT
            for side in optics.shape
        )
        middle_mm, turn = pose(settings, optics, reading)
        places = (across + 1j * down[:, None] - middle_mm) * cmath.rect(1, turn)
        age = reading / settings.drying_readings
        scene = self._draw(Points(places.imag, places.real, optics, age))
        scene = scene.astype(np.result_type(scene, float))
        return (
            abs(scene) ** 2 if optics.detection == "bucket" and scene.dtype.kind == "c" else scene
        )

    @property
    def noise_sd(self) -> float:
        return self._response()[1]

    def _intensities(self, masks: Masks) -> Map:
        return self._response()[0](masks)

    def _response(self) -> tuple[Callable[[Masks], Map], float]:
        """The signal under masks, and the noise. Worked out late, since a large grid takes long."""
        with self._lock:
            self._known = self._known or self._work_out()
            return self._known

    def _work_out(self) -> tuple[Callable[[Masks], Map], float]:
        optics, scene = self.optics, self._fine_scene(self._readings)
        bucket, pixels = optics.detection == "bucket", math.prod(optics.shape)
        respond = _bucket_response if bucket else _coherent_response
        passed, unlit = respond(Transfer(optics, REFINEMENT), scene)
        typical = float(abs(passed(bernoulli(optics.shape, 16))).mean())
        floor = _DARK_SHARE * ((pixels / 2) ** 2 if optics.detection == "coherent" else pixels / 2)
        level = optics.reading_of(np.array([max(typical, floor)]))[0] - optics.offset
        signal = passed if optics.chopped == "source" else lambda m: as_chopped(passed(m), unlit, m)
        return signal, abs(float(level)) / self.settings.snr


def _ripple(settings: SimSettings) -> list[list[list[float]]]:
    """Random weights of cosines, for ripples of about a third of the field of view."""
    orders = np.hypot(*np.indices((_RIPPLE_ORDERS, _RIPPLE_ORDERS)))
    weights = np.random.default_rng(settings.ripple_seed).normal(size=(*orders.shape, 2))
    weights *= ((orders > 0) * np.exp(-((orders / _RIPPLE_REACH) ** 2)))[..., None]
    mean_squares = np.r_[1, [0.5] * (_RIPPLE_ORDERS - 1)]
    rms = np.sqrt(mean_squares @ (weights**2).sum(axis=2) @ mean_squares)
    return list((weights * settings.ripple / rms).tolist())


_Response = tuple[Callable[[Masks], Map], float]  # The intensity under masks, and with no light.


def _coherent_response(transfer: Transfer, scene: Map) -> _Response:
    sensitivity = transfer.sensitivity(scene)
    fine_weights, fine_constant = transfer.through_wafer(sensitivity / REFINEMENT**2)
    weights, constant = _block_sums(fine_weights), fine_constant
    if transfer.optics.detection == "field":
        return lambda masks: field_at_detector(masks, weights, constant), 0.0
    unlit = abs((sensitivity * transfer.beam).sum() / REFINEMENT**2) ** 2
    return lambda masks: abs(field_at_detector(masks, weights, constant)) ** 2, float(unlit)


def _bucket_response(transfer: Transfer, scene: Map) -> _Response:
    def passed(masks: Masks) -> Map:
        fine = (part.repeat(REFINEMENT, 1).repeat(REFINEMENT, 2) for part in in_parts(masks))
        return np.concatenate([transfer.intensities(part, scene) / REFINEMENT**2 for part in fine])

    return passed, transfer.unlit_intensity(scene) / REFINEMENT**2


def _block_sums(fine: Map) -> Map:
    rows, cols = (side // REFINEMENT for side in fine.shape)
    return np.asarray(fine.reshape(rows, REFINEMENT, cols, REFINEMENT).sum((1, 3)))
