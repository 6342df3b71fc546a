"""What each cosine of a ripple on the beam does to the intensities, without finite differences."""

from dataclasses import replace

import numpy as np

from thzcam.optics.convolution import Field
from thzcam.optics.masks import Masks
from thzcam.optics.transfer import Transfer, as_chopped, field_at_detector, in_parts


def ripple_slopes(transfer: Transfer, masks: Masks, scene: Field, orders: int) -> Field:
    """(masks, orders, orders): the slope by each weight's real part, + i × that by the other."""
    half_slopes = _bucket if transfer.optics.detection == "bucket" else _coherent
    passed, unlit = half_slopes(transfer, masks, scene, *transfer.cosines((orders, orders)))
    if transfer.optics.chopped == "projector":
        passed = as_chopped(passed, unlit, masks)
    return np.asarray(2 * passed.conj())


def under_masks(masks: Masks, weights: Field) -> Field:
    """The sums (masks, k) of complex `weights` (rows, cols, k) under each mask."""
    pairs = np.ascontiguousarray(weights).reshape(-1, weights.shape[2]).view(weights.real.dtype)
    sums = [part.reshape(len(part), -1) @ pairs for part in in_parts(masks, pairs.dtype)]
    return np.concatenate(sums).view(weights.dtype)


def _coherent(
    transfer: Transfer, masks: Masks, scene: Field, down: Field, across: Field
) -> tuple[Field, Field]:
    sensitivity = transfer.sensitivity(scene)
    changes = [
        under_masks(masks, weights.transpose(1, 2, 0)) + constants
        for weights, constants in transfer.by_cosines(sensitivity, down.shape[1])
    ]
    fields = field_at_detector(masks, *transfer.through_wafer(sensitivity))
    unlit = down.T @ (sensitivity * transfer.beam) @ across
    return np.stack(changes, axis=1) * fields.conj()[:, None, None], unlit * unlit[0, 0].conj()


def _bucket(
    transfer: Transfer, masks: Masks, scene: Field, down: Field, across: Field
) -> tuple[Field, Field]:
    collected = transfer.embed(scene, outside=1.0) * abs(transfer.pickup) ** 2
    refinement = transfer.shape[0] // transfer.optics.shape[0]
    at_wafer = Transfer(replace(transfer.optics, standoff_mm=0), refinement)

    def of_fields(fields: Field) -> Field:
        returned = transfer.propagate(collected * transfer.propagate(fields).conj())
        return np.asarray(down.T @ (fields * returned) @ across)

    def of_masks(part: Field) -> Field:
        if (part < 0).any():
            return np.asarray(of_masks(part.clip(min=0)) - of_masks((-part).clip(min=0)))
        return of_fields(at_wafer.illumination(np.sqrt(part)))

    return np.concatenate([of_masks(part) for part in in_parts(masks)]), of_fields(transfer.beam)
