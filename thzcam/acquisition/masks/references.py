"""Where the open and closed reference masks go: at the start, after every 100, and at the end."""

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.masks import Masks
from thzcam.storage.run import Role

_INTERVAL = 100
CLOSING = 2  # The masks of the pair at the end.


def total_masks(count: int, passes: int = 1) -> int:
    """How many masks a run shows in `passes` through `count` coding masks."""
    return passes * (count + 2 * -(-count // _INTERVAL)) + CLOSING


def with_references(coding: Masks, before: int, last: bool) -> tuple[Masks, NDArray[np.uint8]]:
    """A batch and its roles, given how many coding masks came `before` it."""
    pairs = [*range(-before % _INTERVAL, len(coding), _INTERVAL), *[len(coding)] * last]
    pair = [Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE]
    roles = np.insert(
        np.zeros(len(coding), np.uint8), np.repeat(pairs, 2).astype(int), pair * len(pairs)
    )
    masks = np.zeros((len(roles), *coding.shape[1:]), np.int8)
    masks[roles == Role.CODING], masks[roles == Role.OPEN_REFERENCE] = coding, 1
    return masks, roles
