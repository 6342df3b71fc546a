"""The linear part of a measurement: from a batch of scenes to one field for each reading."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.echo import TransferNear, transfer_near
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.optics.transfer import in_parts, is_single
from thzcam.retrieval.mask_products import GreyStack, MaskProducts

Array = NDArray[Any]  # In single precision.
_MOST_EXACT_ENTRIES = 2**24  # 64 MB. Beyond, 8 bits err by under 1 % of the readings' scatter.


class Operator(ABC):
    """A matrix A of (count, pixels), and the known `background` that adds to A x."""

    shape: tuple[int, int]
    background: Array
    block_sizes: list[int]  # One for each run.

    @abstractmethod
    def forward(self, scenes: Array) -> Array:
        """(batch, rows, cols) -> (batch, count), without the background."""

    @abstractmethod
    def transpose(self, factors: Array) -> Array:
        """(batch, count) -> (batch, rows, cols), with no conjugation."""

    @cached_property
    def open_response(self) -> Array:
        return np.asarray(self.forward(np.ones((1, *self.shape), np.float32))[0])

    @cached_property
    def leading_fields(self) -> Array:
        """About the strongest singular vector: the fields of the scene that all masks see best."""
        best_seen = self.transpose(np.ones((1, len(self.background)), np.float32)).conj()
        return np.asarray(self.forward(best_seen / (abs(best_seen).max() + 1e-30))[0])


class MatrixOperator(Operator):
    def __init__(
        self, matrix: Array, shape: tuple[int, int], background: Array | None = None
    ) -> None:
        self._matrix = matrix.astype(
            np.complex64 if matrix.dtype.kind == "c" else np.float32, copy=False
        )
        self.shape, self.block_sizes = shape, [len(matrix)]
        self.background = np.zeros(len(matrix), np.float32) if background is None else background

    def forward(self, scenes: Array) -> Array:
        return np.asarray(scenes.reshape(len(scenes), -1) @ self._matrix.T)

    def transpose(self, factors: Array) -> Array:
        return np.asarray(factors @ self._matrix).reshape(-1, *self.shape)


class MaskOperator(Operator):
    """A coherent bench, as one convolution and one product with the masks. A is never formed."""

    def __init__(self, optics: Optics, stack: MaskProducts, near: Array | None = None) -> None:
        """With an echo it holds only `near` a scene, and leaves the echo out if there is none."""
        self._optics, self._transfer = optics, transfer_near(optics, near)
        self._stack, masks = stack, stack.masks
        self._leaky = is_single(masks) if optics.detection == "field" else True
        self.shape, self.block_sizes = optics.shape, [len(masks)]
        self.background = np.zeros(len(masks), np.complex64)
        if isinstance(self._transfer, TransferNear) or optics.holder == "none":
            whole = self._transfer if near is None else optics.transfer
            near = np.zeros(optics.shape, np.float32) if near is None else near
            exact = self._under_masks(*whole.to_mask_plane(near[None], 1.0))
            self.background = (exact - self.forward(near[None]))[0]

    def forward(self, scenes: Array) -> Array:
        return self._under_masks(*self._transfer.to_mask_plane(scenes))

    def _under_masks(self, weights: Array, constant: Array) -> Array:
        fields = self._stack.sums(weights.reshape(len(weights), -1))
        return fields + constant[:, None] * self._leaky if self._optics.leak else fields

    def transpose(self, factors: Array) -> Array:
        combined = self._stack.combined(factors).reshape(-1, *self.shape)
        total = (factors * self._leaky).sum(axis=1)[:, None, None] if self._optics.leak else 0.0
        return self._transfer.to_scene_plane(combined, total)


class QuadratureOperator(Operator):
    """The real parts of its fields are the real and then the imaginary parts of another's."""

    def __init__(self, fields: Operator, turns: Array) -> None:
        self._fields, self._turns = fields, turns.astype(np.complex64)
        self.shape, self.block_sizes = fields.shape, 2 * fields.block_sizes
        self.background = self._split(fields.background)

    def forward(self, scenes: Array) -> Array:
        return self._split(self._fields.forward(scenes))

    def transpose(self, factors: Array) -> Array:
        real, imaginary = np.split(factors, 2, axis=1)
        return self._fields.transpose((real - 1j * imaginary) * self._turns)

    def _split(self, fields: Array) -> Array:
        return np.concatenate([turned := fields * self._turns, -1j * turned], axis=-1)


class PackedOperator(Operator):
    """A large real matrix, taken part by part and kept in 8 bits, a quarter of single precision."""

    def __init__(self, parts: Iterable[Array], count: int, shape: tuple[int, int]) -> None:
        self.shape, self.block_sizes, done = shape, [count], 0
        self.background = np.zeros(count, np.float32)
        codes = np.empty((count, shape[0] * shape[1]), np.int8)
        self._middles, self._steps = np.empty((2, count), np.float32)
        for part in parts:
            rows, places = part.reshape(len(part), -1), slice(done, done := done + len(part))
            self._middles[places] = middles = (rows.max(axis=1) + rows.min(axis=1)) / 2
            self._steps[places] = steps = np.ptp(rows, axis=1) / 254 + 1e-30
            codes[places] = np.rint((rows - middles[:, None]) / steps[:, None])
        self._codes = GreyStack(codes)

    def forward(self, scenes: Array) -> Array:
        flat = scenes.reshape(len(scenes), -1)
        sums = self._codes.sums(flat).real
        return np.asarray(sums * self._steps + flat.sum(axis=1, keepdims=True) * self._middles)

    def transpose(self, factors: Array) -> Array:
        combined = self._codes.combined(factors * self._steps).real
        return np.asarray(combined + (factors @ self._middles)[:, None]).reshape(-1, *self.shape)


class StackedOperator(Operator):
    """Several runs of one scene."""

    def __init__(self, parts: Sequence[Operator]) -> None:
        self._parts, self.shape = parts, parts[0].shape
        self.background = np.concatenate([part.background for part in parts])
        self.block_sizes = [len(part.background) for part in parts]

    def forward(self, scenes: Array) -> Array:
        return np.concatenate([part.forward(scenes) for part in self._parts], axis=1)

    def transpose(self, factors: Array) -> Array:
        shares = np.split(factors, np.cumsum(self.block_sizes)[:-1], axis=1)
        return np.asarray(sum(p.transpose(s) for p, s in zip(self._parts, shares, strict=True)))


def bench_operator(
    runs: Sequence[tuple[Optics, MaskProducts]], near: Array | None = None
) -> Operator:
    """The operator of one scene under each of the given optics and masks."""
    parts = [
        _bucket_operator(optics, stack.masks)
        if optics.detection == "bucket"
        else MaskOperator(optics, stack, near)
        for optics, stack in runs
    ]
    return parts[0] if len(parts) == 1 else StackedOperator(parts)


def _bucket_operator(optics: Optics, masks: Masks) -> Operator:
    transfer = optics.transfer
    operator: Operator
    if masks.size <= _MOST_EXACT_ENTRIES:
        operator = MatrixOperator(optics.matrix(masks, np.float32), optics.shape)
    else:
        parts = (transfer.rows(part, np.float32) for part in in_parts(masks, np.float32))
        operator = PackedOperator(parts, len(masks), optics.shape)
    if optics.holder == "none":
        operator.background = transfer.intensities(masks, np.zeros(optics.shape)).astype(np.float32)
    return operator
