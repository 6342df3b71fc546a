"""Where a mask goes on a display that lights the wafer."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from thzcam.errors import InputError
from thzcam.validation import check_fields


class Tiles(NamedTuple):
    """A whole display, as a grid of rectangles that are each of one value."""

    values: NDArray[Any]  # (..., rows, cols)
    heights_px: NDArray[np.int64]
    widths_px: NDArray[np.int64]


def darkness(display_px: tuple[int, int]) -> Tiles:
    """One pattern that lights nothing."""
    return Tiles(np.zeros((1, 1, 1), np.uint8), *np.array(display_px)[:, None])


@dataclass(frozen=True)
class Layout:
    """Keys of `[modulator]`. Pairs are (row, column) in the display's own pixels."""

    cell_px: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None  # None: as large as fits.
    origin_px: tuple[NonNegativeInt, NonNegativeInt] | None = None  # Top left. None: centred.
    flip_up_down: bool = False
    flip_left_right: bool = False
    quarter_turns: Annotated[int, Field(ge=0, le=3)] = 0  # Anticlockwise, after the flips.
    light_blocks: bool = True  # As it does on a silicon wafer.

    def __post_init__(self) -> None:
        check_fields(self)

    def light(self, masks: NDArray[np.int8], display_px: tuple[int, int]) -> Tiles:
        """Where the display is lit (1) for each mask. The border blocks the beam."""
        masks = masks[..., :: -1 if self.flip_up_down else 1, :: -1 if self.flip_left_right else 1]
        masks = np.rot90(masks, self.quarter_turns, axes=(-2, -1))
        passes = np.pad(masks > 0, [(0, 0)] * (masks.ndim - 2) + [(1, 1), (1, 1)])
        lit = ~passes if self.light_blocks else passes  # The one place where a mask is inverted.
        return Tiles(lit.view(np.uint8), *self._sizes_px(masks.shape[-2:], display_px))

    def _sizes_px(
        self, shape: tuple[int, ...], display_px: tuple[int, int]
    ) -> list[NDArray[np.int64]]:
        largest_px = max(1, min(np.floor_divide(display_px, shape)))
        cell_px = np.broadcast_to(self.cell_px or largest_px, 2)
        spare_px = display_px - cell_px * shape
        before_px = np.maximum(spare_px // 2, 0) if self.origin_px is None else self.origin_px
        if (after_px := spare_px - before_px).min() < 0:
            raise InputError(
                f"{shape[0]} x {shape[1]} cells of {cell_px[0]} x {cell_px[1]} pixels from "
                f"({before_px[0]}, {before_px[1]}) do not fit on the display's {display_px[0]} x "
                f"{display_px[1]}. Reduce cell_px or origin_px in [modulator]."
            )
        sides = zip(before_px, cell_px, shape, after_px, strict=True)
        return [np.array([before, *[cell] * count, after]) for before, cell, count, after in sides]
