from dataclasses import replace

import numpy as np
import pytest

from thzcam.optics.masks import bernoulli
from thzcam.retrieval import mask_products
from thzcam.retrieval.operators import bench_operator


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": (7, 12)},
        {"shape": (50, 45), "standoff_mm": 0},
        {"shape": (9, 6), "leak": 0.2 - 0.1j, "blur_mm": 0.2, "beam_tilt_deg": (1, 2)},
        {"shape": (9, 6), "leak": 0.2, "holder": "none"},
        {"shape": (9, 6), "detection": "bucket", "holder": "none"},
    ],
)
def test_the_operator_agrees_with_the_optics_and_with_its_transpose(optics, changes):
    near = replace(optics, **changes)
    runs = [(near, bernoulli(near.shape, 13)), (near.at_standoff(14), bernoulli(near.shape, 6, 1))]
    operator, rng = bench_operator(runs), np.random.default_rng(0)
    scenes, factors = rng.random((2, *near.shape), np.float32), rng.random((2, 19), np.float32)

    fields = operator.forward(scenes)
    total = fields[1] + operator.background
    expected = np.concatenate([o.predict(masks, scenes[1]) for o, masks in runs])
    found = total if near.detection == "bucket" else abs(total) ** 2
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    there, back = np.sum(fields * factors), np.sum(scenes * operator.transpose(factors))
    assert there == pytest.approx(back, rel=1e-4)


def test_mask_products_are_the_same_on_several_threads(monkeypatch):
    monkeypatch.setattr(mask_products, "_MIN_WORK_PER_THREAD", 1)
    monkeypatch.setattr(mask_products, "_CORES", 3)
    masks, rng = bernoulli((100, 100), 23).reshape(23, -1), np.random.default_rng(0)
    masks.flags.writeable = False
    weights, factors = ((rng.random((2, n, 2)) @ [1, 1j]).astype("F") for n in (10_000, 23))
    np.testing.assert_allclose(
        mask_products.sum_under_masks(masks, weights), weights @ masks.T, rtol=1e-4
    )
    np.testing.assert_allclose(
        mask_products.combine_masks(masks, factors), factors @ masks, rtol=1e-4
    )
