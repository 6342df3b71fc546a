"""Kaczmarz's inner loop, compiled. Real and imaginary parts lie apart, so that it vectorises."""

import numpy as np

from thzcam.compiling import compiled
from thzcam.retrieval.published.problem import Vector


@compiled(fastmath=True)
def project(
    rows: Vector,
    row_powers: Vector,
    amplitudes: Vector,
    background: Vector,
    order: Vector,
    parts: Vector,
    clip: bool,
) -> None:
    """Step `parts`, (1, n) for a real x or (2, n), through `rows`, (m, 2, n), in `order`."""
    number, is_complex, size = parts.dtype.type, len(parts) == 2, parts.shape[1]
    zero, one = number(0), number(1)
    x_re, x_im = parts[0], parts[-1]
    for row in order:
        a_re, a_im = rows[row, 0], rows[row, 1]
        u_re = u_im = zero
        for j in range(size):
            u_re += a_re[j] * x_re[j]
            u_im += a_im[j] * x_re[j]
        if is_complex:
            for j in range(size):
                u_re -= a_im[j] * x_im[j]
                u_im += a_re[j] * x_im[j]
        field = complex(u_re, u_im) + background[row]
        amplitude = np.sqrt(field.real**2 + field.imag**2)
        wanted = field * (amplitudes[row] / amplitude) if amplitude > 0 else amplitudes[row] + 0j
        step = (wanted - field) * (1 / row_powers[row])
        s_re, s_im = number(step.real), number(step.imag)
        if clip:
            for j in range(size):
                x_re[j] = min(max(x_re[j] + s_re * a_re[j] + s_im * a_im[j], zero), one)
        else:
            for j in range(size):
                x_re[j] += s_re * a_re[j] + s_im * a_im[j]
        if is_complex:
            for j in range(size):
                x_im[j] += s_im * a_re[j] - s_re * a_im[j]
