"""A phase retrieval problem: intensities = |matrix @ x + background|² + noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.errors import InputError
from thzcam.validation import numbers

Vector = NDArray[Any]


@dataclass(frozen=True)
class MatrixProblem:
    """Products with the matrix are in its own precision. Every vector is in double precision."""

    matrix: NDArray[Any]
    intensities: NDArray[np.float64]
    background: NDArray[np.complex128]
    real: bool  # Whether x is known to be real.

    @classmethod
    def checked(
        cls, matrix: ArrayLike, intensities: ArrayLike, background: ArrayLike | None, real: bool
    ) -> Self:
        matrix = numbers("The matrix", matrix)
        if matrix.ndim != 2 or matrix.size == 0:
            raise InputError(
                "The matrix needs a row for each intensity and a column for each unknown, "
                f"not the shape {matrix.shape}."
            )
        rows = len(matrix)
        single = np.can_cast(matrix.dtype, np.complex64)
        problem = cls(
            np.ascontiguousarray(matrix, np.complex64 if single else np.complex128),
            checked_vector("intensities", intensities, rows, real=True),
            checked_vector(
                "background", np.zeros(rows) if background is None else background, rows
            ),
            real,
        )
        if not 0 < problem.entry_power < np.inf:
            raise InputError("The matrix must hold finite numbers, and not only zeros.")
        return problem

    @property
    def unknowns(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def row_powers(self) -> NDArray[np.float64]:
        """The squared norm of each row."""
        parts = self.matrix.view(self.matrix.real.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.vecdot(parts, parts), np.float64)

    @cached_property
    def entry_power(self) -> float:
        """The mean of |matrix|², which is 1 in the papers' theory."""
        return float(self.row_powers.mean() / self.unknowns)

    def forward(self, x: Vector) -> NDArray[np.complex128]:
        return _product(self.matrix, x)

    def adjoint(self, field: Vector) -> Vector:
        x = _product(self.matrix.T, field.conj())
        return x.real if self.real else x.conj()

    def field(self, x: Vector) -> NDArray[np.complex128]:
        return self.forward(x) + self.background


def checked_vector(name: str, values: ArrayLike, length: int, real: bool = False) -> Vector:
    vector = numbers(name, values)
    if vector.shape != (length,):
        raise InputError(
            f"To suit the matrix, {name} must have the shape ({length},), not {vector.shape}."
        )
    if bad := np.count_nonzero(~np.isfinite(vector)):
        raise InputError(f"{name} must be finite, but NaN or inf is in {bad} of {length} places.")
    if real and np.iscomplex(vector).any():
        raise InputError(f"{name} must be real, not complex.")
    return vector.real.astype(np.float64) if real else vector.astype(np.complex128)


def _product(matrix: NDArray[Any], vector: Vector) -> NDArray[np.complex128]:
    size = np.float64(np.linalg.norm(vector) or 1)  # Gradients can leave the range of float32.
    return np.asarray((matrix @ (vector / size).astype(matrix.dtype)) * size)
