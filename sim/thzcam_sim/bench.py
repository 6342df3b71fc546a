"""The virtual bench: a sample, a mask and a stage position in, a detector's signal out."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Self

import numpy as np

from thzcam.acquisition.bench import Bench, Travel
from thzcam.errors import InputError
from thzcam.optics.masks import Masks, bernoulli
from thzcam.optics.model import Optics
from thzcam.optics.transfer import Transfer
from thzcam.validation import build
from thzcam_sim.scenes import Map, Points, find_scene
from thzcam_sim.settings import SimSettings

REFINEMENT = 3  # So that no solver is tested against its own discretisation.
_SPIKE_FACTORS = (0.0, 0.0, 2.0, 3.0, -1.0)
_READINGS_PER_MOVE = 10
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
        self._optics = Optics.from_settings(optics.settings() | self.settings.optics)
        self._travel, self._folder, self._lock = travel, folder, RLock()
        self._rng = np.random.default_rng(self.settings.seed)
        self._readings, self._previous = 0, math.nan
        self.position_mm = travel.reference_mm if travel else 0.0
        self.mask: Masks = np.zeros(optics.shape, np.int8)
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
        moved_mm = travel.direction * (self.position_mm - travel.reference_mm)
        return self._optics.at_standoff(max(0.0, self._optics.standoff_mm + moved_mm))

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
            self._refresh()

    def move_to(self, position_mm: float) -> None:
        with self._lock:
            self.position_mm = position_mm
            self._refresh()

    def show(self, mask: Masks) -> None:
        if mask.shape != self._optics.shape:
            raise InputError(f"The bench shows masks of {self._optics.shape}, not {mask.shape}.")
        self.mask = mask

    def truth(self) -> Map:
        """What a perfect camera would show: the sample, averaged over each pixel."""
        return _block_sums(self._fine_scene()) / REFINEMENT**2

    def steady_signal(self) -> float:
        """What the detector settles to under the present mask, with no noise and no faults."""
        with self._lock:
            return self._gain * self._intensity(self.mask) + self._optics.offset

    def read(self) -> complex:
        """One reading as X + iY, with noise, drift, lag and spikes."""
        settings = self.settings
        with self._lock:
            warmth = 1 - math.exp(-self._readings / settings.drift_readings)
            signal = self._gain * self._intensity(self.mask) * (1 + settings.drift * (warmth - 0.6))
            if settings.lag and self._readings:
                signal += settings.lag * (self._previous - signal)
            self._previous, self._readings = signal, self._readings + 1
            if settings.spike_rate and self._rng.random() < settings.spike_rate:
                signal *= float(self._rng.choice(_SPIKE_FACTORS))
            noise = self.noise_sd * complex(
                self._rng.standard_normal(), self._rng.standard_normal()
            )
            if any(settings.speed_mm_per_reading) and self._readings % _READINGS_PER_MOVE == 0:
                self._refresh()
        return cmath.rect(signal + self._optics.offset, math.radians(settings.phase_deg)) + noise

    def _fine_scene(self) -> Map:
        optics, settings = self._optics, self.settings
        down, across = (
            (np.arange(side * REFINEMENT) + 0.5 - side * REFINEMENT / 2)
            * optics.pixel_mm
            / REFINEMENT
            for side in optics.shape
        )
        reach_mm = 0.15 * min(optics.shape) * optics.pixel_mm
        slid_mm = np.multiply(settings.speed_mm_per_reading, self._readings)
        shift_mm = settings.shift_mm + reach_mm * np.sin(slid_mm / reach_mm)
        places = (across - shift_mm[1]) + 1j * (down[:, None] - shift_mm[0])
        places *= cmath.rect(1, math.radians(settings.rotation_deg))
        scene = self._draw(Points(places.imag, places.real, optics))
        scene = scene.astype(np.result_type(scene, float))
        return (
            abs(scene) ** 2 if optics.detection == "bucket" and scene.dtype.kind == "c" else scene
        )

    def _refresh(self) -> None:
        optics, scene = self.optics, self._fine_scene()
        transfer = Transfer(optics, REFINEMENT)
        if optics.detection == "bucket":
            passed, unlit = _bucket_response(transfer, scene)
        else:
            passed, unlit = _coherent_response(transfer, scene, complex(*self.settings.echo))
        self._gain = optics.gain or 1.0
        self._intensity = passed if optics.chopped == "source" else lambda m: unlit - passed(m)
        typical = float(np.mean([passed(mask) for mask in bernoulli(optics.shape, 16)]))
        pixels = math.prod(optics.shape)
        floor = _DARK_SHARE * (pixels / 2 if optics.detection == "bucket" else (pixels / 2) ** 2)
        self.noise_sd = abs(self._gain) * max(typical, floor) / self.settings.snr


_Response = tuple[Callable[[Masks], float], float]  # The intensity under a mask, and with no light.


def _coherent_response(transfer: Transfer, scene: Map, echo: complex) -> _Response:
    sensitivity = transfer.sensitivity(scene, echo)
    fine_weights, fine_constant = transfer.through_wafer(sensitivity / REFINEMENT**2)
    weights, constant = _block_sums(fine_weights).ravel(), complex(fine_constant)
    unlit = abs((sensitivity * transfer.beam).sum() / REFINEMENT**2) ** 2
    return lambda mask: float(abs(np.dot(mask.ravel(), weights) + constant) ** 2), float(unlit)


def _bucket_response(transfer: Transfer, scene: Map) -> _Response:
    def passed(mask: Masks) -> float:
        fine_mask = mask.repeat(REFINEMENT, 0).repeat(REFINEMENT, 1)
        return float(transfer.intensities(fine_mask[None], scene)[0]) / REFINEMENT**2

    return passed, transfer.unlit_intensity(scene) / REFINEMENT**2


def _block_sums(fine: Map) -> Map:
    rows, cols = (side // REFINEMENT for side in fine.shape)
    return np.asarray(fine.reshape(rows, REFINEMENT, cols, REFINEMENT).sum((1, 3)))
