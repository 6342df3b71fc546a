from dataclasses import replace

import numpy as np
import pytest

from thzcam.optics.masks import bernoulli
from thzcam.retrieval.mask_products import stack_of
from thzcam.retrieval.operators import bench_operator


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": (7, 12)},
        {"shape": (66, 45), "standoff_mm": 0},
        {"shape": (9, 6), "leak": 0.2 - 0.1j, "blur_mm": 0.2, "beam_tilt_deg": (1, 2)},
        {"shape": (9, 6), "leak": 0.2, "holder": "none"},
        {"shape": (9, 6), "detection": "bucket", "holder": "none"},
    ],
)
def test_the_operator_agrees_with_the_optics_and_with_its_transpose(optics, changes):
    near = replace(optics, **changes)
    runs = [(near, bernoulli(near.shape, 13)), (near.at_standoff(14), bernoulli(near.shape, 6, 1))]
    operator, rng = (
        bench_operator([(o, stack_of(masks)) for o, masks in runs]),
        np.random.default_rng(0),
    )
    scenes, factors = rng.random((2, *near.shape), np.float32), rng.random((2, 19), np.float32)

    fields = operator.forward(scenes)
    total = fields[1] + operator.background
    expected = np.concatenate([o.predict(masks, scenes[1]) for o, masks in runs])
    found = total if near.detection == "bucket" else abs(total) ** 2
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    there, back = np.sum(fields * factors), np.sum(scenes * operator.transpose(factors))
    assert there == pytest.approx(back, rel=1e-4)


@pytest.mark.parametrize(
    ("count", "side", "batch"), [(1, 1, 1), (23, 7, 5), (9000, 3, 2), (2500, 100, 1)]
)
@pytest.mark.parametrize("values", [np.int8([0, 1]), np.int8([-1, 0, 1]), np.float32([0, 0.3, 1])])
def test_mask_products_are_those_of_the_matrix(count, side, batch, values):
    rng = np.random.default_rng(0)
    matrix = values[rng.integers(len(values), size=(count, side * side), dtype=np.int8)]
    stack = stack_of(matrix.reshape(count, side, side))
    for product, flat in ((stack.sums, matrix.T), (stack.combined, matrix)):
        parts = rng.random((2, batch, len(flat)), np.float32)
        real, imag = parts @ flat.astype(np.float32)
        found = product(parts[0] + 1j * parts[1])
        np.testing.assert_allclose(found, real + 1j * imag, atol=1e-6 * len(flat))
