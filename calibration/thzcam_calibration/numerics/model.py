"""The intensities that the target gives, for many sets of parameters at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thzcam.control import checkpoint
from thzcam.optics.convolution import Field
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.optics.parameters import Array, Parameters
from thzcam.optics.ripple import Ripple
from thzcam.optics.transfer import Transfer, as_chopped, in_parts
from thzcam_calibration.measurement import Measurement
from thzcam_calibration.numerics.ripple_slopes import ripple_slopes, under_masks
from thzcam_calibration.targets import Target


@dataclass(frozen=True)
class Model:
    """The bench on a grid `refinement` times finer than the camera's."""

    measurement: Measurement
    target: Target
    refinement: int = 1
    ripple: Ripple = field(default_factory=Ripple)

    @cached_property
    def optics(self) -> Optics:
        """At a gain of 1, with this ripple in place of any that was entered."""
        return replace(self.measurement.optics, gain=1.0, beam_ripple=self.ripple.setting)

    def intensities(self, trials: Sequence[Parameters]) -> Array:
        """(readings, trials) as the detector responds, before gain, offset, drift and lag."""
        respond = self._bucket if self.optics.detection == "bucket" else self._coherent
        parts = []
        for masks, travel_mm, target in self._runs():
            passed, unlit = respond(masks, trials, travel_mm, target)
            if self.optics.chopped == "projector":
                passed = as_chopped(passed, unlit, masks)
            parts.append(passed)
        intensities = np.concatenate(parts)
        for column, trial in zip(intensities.T, trials, strict=True):
            if trial.compression or trial.log_exponent:
                column[:] = self.detector(trial).reading_of(column)
        return intensities

    def ripple_slopes(self, trial: Parameters, orders: int) -> Field:
        """Of what falls on the detector in all runs, from the camera's own grid."""
        coarse = replace(self, refinement=1)
        slopes = [
            ripple_slopes(coarse.transfer(trial, mm), masks, target.placed(trial.placement), orders)
            for masks, mm, target in self._runs()
        ]
        return np.concatenate(slopes)

    def detector(self, trial: Parameters) -> Optics:
        """Optics whose `reading_of` is the detector's response alone."""
        return trial._replace(offset=0).applied_to(self.optics)

    def transfer(self, trial: Parameters, travel_mm: float = 0.0) -> Transfer:
        checkpoint()
        optics = self.optics
        if travel_mm:
            optics = replace(optics, detector_mm=optics.detector_mm - travel_mm)
        return Transfer(trial.applied_to(optics, travel_mm), self.refinement)

    def sensitivity(self, trial: Parameters, transfer: Transfer, scenes: Field) -> Field:
        """Of the detector to the field behind the wafer. A bucket's is that to small changes."""
        if transfer.optics.detection == "bucket":
            mean_field = transfer.illumination(np.full(transfer.shape, 0.5))
            collected = transfer.embed(scenes, outside=1.0) * abs(transfer.pickup) ** 2
            return transfer.propagate(collected * mean_field.conj())
        return transfer.sensitivity(scenes)

    def _runs(self) -> Iterator[tuple[Masks, float, Target]]:
        measurement = self.measurement
        for index, run in enumerate(measurement.runs):
            target = self.target if index < len(measurement.targets) else self.target.removed
            yield run.masks, measurement.travels_mm[index], target

    def _coherent(
        self, masks: Masks, trials: Sequence[Parameters], travel_mm: float, target: Target
    ) -> tuple[Array, Array]:
        (rows, cols), fine = masks.shape[1:], self.refinement
        weights = np.empty((rows, cols, len(trials)), complex)
        constants, unlit = np.empty((2, len(trials)), complex)
        known: dict[tuple[complex, ...], Field] = {}
        for index, trial in enumerate(trials):
            transfer = self.transfer(trial, travel_mm)
            beyond = (trial.standoff_mm, trial.mode_falloff_per_mm2, trial.echo, *trial.placement)
            if beyond not in known:
                scene = target.placed(trial.placement, fine)
                known[beyond] = self.sensitivity(trial, transfer, scene) / fine**2
            cells, constants[index] = transfer.through_wafer(known[beyond])
            weights[..., index] = (
                cells.reshape(rows, fine, -1).sum(1).reshape(rows, cols, -1).sum(2)
            )
            unlit[index] = (known[beyond] * transfer.beam).sum()
        return abs(under_masks(masks, weights) + constants) ** 2, abs(unlit) ** 2

    def _bucket(
        self, masks: Masks, trials: Sequence[Parameters], travel_mm: float, target: Target
    ) -> tuple[Array, Array]:
        fine = self.refinement
        passed, unlit = np.empty((len(masks), len(trials))), np.empty(len(trials))
        # Trials that differ only beyond the sample's front share the costly illumination.
        groups: dict[tuple[float, ...], list[int]] = {}
        for index, trial in enumerate(trials):
            groups.setdefault(trial[: trial._fields.index("shift_down_mm")], []).append(index)
        for members in groups.values():
            transfer = self.transfer(trials[members[0]], travel_mm)
            scenes = np.array([target.placed(trials[i].placement, fine) for i in members])
            planes = transfer.embed(scenes, outside=1.0).transpose(1, 2, 0)
            lit = (
                transfer.bucket_weights(part.repeat(fine, 1).repeat(fine, 2))
                for part in in_parts(masks, np.float32)
            )
            passed[:, members] = np.concatenate([np.tensordot(part, planes, 2) for part in lit])
            unlit[members] = [transfer.unlit_intensity(scene) for scene in scenes]
        return passed / fine**2, unlit / fine**2
