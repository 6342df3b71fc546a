"""The intensities that the target gives, for many sets of parameters at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thzcam.control import checkpoint
from thzcam.optics.diffraction import Field
from thzcam.optics.masks import Masks
from thzcam.optics.parameters import Array, Parameters
from thzcam.optics.transfer import Transfer, as_chopped, in_parts
from thzcam_calibration.measurement import Measurement
from thzcam_calibration.targets import Target


@dataclass(frozen=True)
class Model:
    """The bench on a grid `refinement` times finer than the camera's."""

    measurement: Measurement
    target: Target
    refinement: int = 1

    def intensities(self, trials: Sequence[Parameters]) -> Array:
        """(readings, trials), before gain, offset, drift and lag."""
        respond = self._bucket if self.measurement.optics.detection == "bucket" else self._coherent
        parts = []
        for run, travel_mm in zip(self.measurement.runs, self.measurement.travels_mm, strict=True):
            passed, unlit = respond(run.masks, trials, travel_mm)
            if run.optics.chopped == "projector":
                passed = as_chopped(passed, unlit, run.masks)
            parts.append(passed)
        return np.concatenate(parts)

    def transfer(self, trial: Parameters, travel_mm: float = 0.0) -> Transfer:
        checkpoint()
        optics = self.measurement.optics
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

    def weights(self, trial: Parameters, travel_mm: float) -> tuple[Field, Field]:
        """`Transfer.through_wafer` for the target, on the camera's own grid."""
        transfer = replace(self, refinement=1).transfer(trial, travel_mm)
        scene = self.target.placed(trial.placement)
        return transfer.through_wafer(self.sensitivity(trial, transfer, scene))

    def _coherent(
        self, masks: Masks, trials: Sequence[Parameters], travel_mm: float
    ) -> tuple[Array, Array]:
        (rows, cols), fine = masks.shape[1:], self.refinement
        weights = np.empty((rows, cols, len(trials)), complex)
        constants, unlit = np.empty((2, len(trials)), complex)
        known: dict[tuple[complex, ...], Field] = {}
        for index, trial in enumerate(trials):
            transfer = self.transfer(trial, travel_mm)
            beyond = (trial.standoff_mm, trial.mode_falloff_per_mm2, trial.echo, *trial.placement)
            if beyond not in known:
                scene = self.target.placed(trial.placement, fine)
                known[beyond] = self.sensitivity(trial, transfer, scene) / fine**2
            cells, constants[index] = transfer.through_wafer(known[beyond])
            weights[..., index] = (
                cells.reshape(rows, fine, -1).sum(1).reshape(rows, cols, -1).sum(2)
            )
            unlit[index] = (known[beyond] * transfer.beam).sum()
        return abs(under_masks(masks, weights) + constants) ** 2, abs(unlit) ** 2

    def _bucket(
        self, masks: Masks, trials: Sequence[Parameters], travel_mm: float
    ) -> tuple[Array, Array]:
        fine = self.refinement
        passed, unlit = np.empty((len(masks), len(trials))), np.empty(len(trials))
        # Trials that differ only beyond the sample's front share the costly illumination.
        groups: dict[tuple[float, ...], list[int]] = {}
        for index, trial in enumerate(trials):
            groups.setdefault(trial[: trial._fields.index("shift_down_mm")], []).append(index)
        for members in groups.values():
            transfer = self.transfer(trials[members[0]], travel_mm)
            scenes = np.array([self.target.placed(trials[i].placement, fine) for i in members])
            planes = transfer.embed(scenes, outside=1.0).transpose(1, 2, 0)
            lit = (
                transfer.bucket_weights(part.repeat(fine, 1).repeat(fine, 2))
                for part in in_parts(masks, np.float32)
            )
            passed[:, members] = np.concatenate([np.tensordot(part, planes, 2) for part in lit])
            unlit[members] = [transfer.unlit_intensity(scene) for scene in scenes]
        return passed / fine**2, unlit / fine**2


def under_masks(masks: Masks, weights: Field) -> Field:
    """The sums (masks, k) of complex `weights` (rows, cols, k) under each mask."""
    pairs = np.ascontiguousarray(weights).reshape(-1, weights.shape[2]).view(float)
    sums = [part.reshape(len(part), -1) @ pairs for part in in_parts(masks)]
    return np.concatenate(sums).view(complex)
