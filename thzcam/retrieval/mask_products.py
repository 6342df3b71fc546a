"""Products with a stack of masks, in the least memory that holds its values."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.compiling import compiled
from thzcam.retrieval import bit_products
from thzcam.retrieval.threads import on_all_cores

Array = NDArray[Any]


class MaskProducts(ABC):
    """Masks (count, rows, cols), prepared once for all the operators that use them."""

    def __init__(self, masks: Array) -> None:
        self.masks, self._flat = masks, np.ascontiguousarray(masks).reshape(len(masks), -1)
        self._flat.flags.writeable = False  # One type for Numba, and so one compilation.

    @abstractmethod
    def sums(self, weights: Array) -> Array:
        """(batch, pixels) -> (batch, count): `weights @ masks.T`."""

    @abstractmethod
    def combined(self, factors: Array) -> Array:
        """(batch, count) -> (batch, pixels): `factors @ masks`."""


def stack_of(masks: Array) -> MaskProducts:
    return GreyStack(masks) if masks.dtype.kind == "f" else BitStack(masks)


class BitStack(MaskProducts):
    """Of 0 and 1, or of -1 too, which takes a second plane of bits."""

    def sums(self, weights: Array) -> Array:
        return _over_planes(self._by_mask, weights)

    def combined(self, factors: Array) -> Array:
        return _over_planes(self._by_pixel, factors)

    @cached_property
    def _signed(self) -> bool:
        return bool(self._flat.min(initial=0) < 0)

    def _planes(self) -> Any:
        return (self._flat == sign for sign in (1, -1)) if self._signed else [self._flat]

    @cached_property
    def _by_mask(self) -> list[Array]:
        return list(map(bit_products.by_rows, self._planes()))

    @cached_property
    def _by_pixel(self) -> list[Array]:
        return list(map(bit_products.by_columns, self._planes()))


def _over_planes(planes: list[Array], values: Array) -> Array:
    products = bit_products.times(planes[0], values)
    return products - bit_products.times(planes[1], values) if planes[1:] else products


class GreyStack(MaskProducts):
    """Of any values, in 8 bits or as floats."""

    def sums(self, weights: Array) -> Array:
        return self._by_parts(_sums, weights, len(self._flat))

    def combined(self, factors: Array) -> Array:
        return self._by_parts(_combined, factors, self._flat.shape[1])

    def _by_parts(self, kernel: Any, values: Array, length: int) -> Array:
        if np.iscomplexobj(values):
            real, imag = np.split(
                self._by_parts(kernel, np.r_[values.real, values.imag], length), 2
            )
            return np.asarray(real + 1j * imag)
        out, values = np.zeros((len(values), length), np.float32), values.astype(np.float32, "C")
        on_all_cores(length, self._flat.size * len(values) // 8, kernel, self._flat, values, out)
        return out


@compiled(fastmath=True)
def _sums(masks: Array, weights: Array, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for item in range(len(weights)):
            mask, values, total = masks[i], weights[item], np.float32(0)
            for pixel in range(len(mask)):
                total += np.float32(mask[pixel]) * values[pixel]
            out[item, i] = total


@compiled(fastmath=True)
def _combined(masks: Array, factors: Array, out: Array, start: int, stop: int) -> None:
    for i in range(len(masks)):
        for item in range(len(factors)):
            mask, totals, factor = masks[i, start:stop], out[item, start:stop], factors[item, i]
            for pixel in range(len(mask)):
                totals[pixel] += np.float32(mask[pixel]) * factor
