import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thzcam.optics import masks

shapes = st.tuples(st.integers(1, 13), st.integers(1, 13))


@pytest.mark.parametrize("family", [masks.bernoulli, masks.smooth, masks.hadamard, masks.raster])
@given(shapes, st.integers(1, 200))
def test_every_family_gives_the_exact_count_on_any_grid(family, shape, count):
    found = family(shape, count)
    assert found.shape == (count, *shape)
    assert set(np.unique(found)) <= {0, 1}


@pytest.mark.parametrize(("family", "open_share"), [(masks.bernoulli, 0.5), (masks.smooth, 0.65)])
def test_random_masks_follow_their_seed_and_keep_their_open_share(family, open_share):
    first = family((9, 14), 60, seed=3)
    np.testing.assert_array_equal(first[:25], family((9, 14), 25, seed=3))
    assert (first != family((9, 14), 60, seed=4)).mean() > 0.4
    assert first.mean() == pytest.approx(open_share, abs=0.02)


@pytest.mark.parametrize("family", [masks.smooth, masks.hadamard])
def test_ordered_masks_go_from_coarse_to_fine(family):
    edges = abs(np.diff(family((32, 32), 300))).mean(axis=(1, 2))
    assert 2 * edges[:30].mean() < edges[-30:].mean()


def test_hadamard_masks_are_orthogonal():
    signs = 2 * masks.hadamard((8, 4), 32).reshape(32, -1).astype(int) - 1
    np.testing.assert_array_equal(signs @ signs.T, 32 * np.eye(32))


@pytest.mark.parametrize("side", [7, 12, 28])
def test_hadamard_masks_are_complete_on_any_side(side):
    assert np.linalg.matrix_rank(masks.hadamard((side, 1), side)[..., 0]) == side


@given(shapes, st.integers(1, 169))
def test_a_raster_covers_every_pixel_once(shape, count):
    assert (masks.raster(shape, min(count, shape[0] * shape[1])).sum(axis=0) == 1).all()
