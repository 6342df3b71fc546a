import subprocess
import sys

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.retrieval.published import DIFFRACTION_OPTIONS

ENOUGH = {"wf": 400, "twf": 200, "rk": 20_000}
each_solver = pytest.mark.parametrize("method", ENOUGH)


@each_solver
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_eight_readings_per_unknown_give_the_signal(gaussian, method, real, seed):
    case = gaussian(real=real, seed=seed)
    x = thzcam.solve(case.matrix, case.y, method, real=real, iterations=ENOUGH[method])
    assert np.isrealobj(x) == real
    assert case.error(x) < 1e-5


@each_solver
def test_a_double_precision_matrix_gives_a_double_precision_signal(gaussian, method):
    case = gaussian()
    x = thzcam.solve(case.matrix.astype(complex), case.y, method, iterations=2 * ENOUGH[method])
    assert case.error(x) < 1e-11


@each_solver
def test_a_random_start_works_too(gaussian, method):
    case = gaussian()
    x = thzcam.solve(case.matrix, case.y, method, start="random", iterations=ENOUGH[method])
    assert case.error(x) < 1e-5


@each_solver
def test_a_given_start_keeps_its_phase_and_is_not_altered(gaussian, method):
    case = gaussian()
    start = 1.1j * case.x
    x = thzcam.solve(case.matrix, case.y, method, start=start)
    assert np.linalg.norm(x - 1j * case.x) < 0.05
    np.testing.assert_array_equal(start, 1.1j * case.x)


@each_solver
@pytest.mark.parametrize(("of_matrix", "of_signal"), [(1e-9, 1e-6), (1e9, 1e8)])
def test_units_do_not_matter(gaussian, method, of_matrix, of_signal):
    case = gaussian()
    y = case.y * (of_matrix * of_signal) ** 2
    x = thzcam.solve(case.matrix * of_matrix, y, method, iterations=ENOUGH[method])
    assert case.error(x / of_signal) < 1e-5


@each_solver
@pytest.mark.parametrize("real", [False, True])
def test_a_known_background_settles_the_global_phase(gaussian, method, real):
    case = gaussian(real=real)
    background = np.exp(2j * np.pi * case.rng.random(len(case.y)))
    y = abs(case.matrix @ case.x + background) ** 2
    x = thzcam.solve(
        case.matrix, y, method, background=background, real=real, iterations=ENOUGH[method]
    )
    assert np.linalg.norm(x - case.x) < 1e-5


@each_solver
def test_negative_readings_and_empty_rows_do_no_harm(gaussian, method):
    case = gaussian()
    case.matrix[:4], case.y[:4] = 0, 0
    y = case.rng.normal(case.y, 0.05)
    assert (y < 0).sum() > 4
    assert case.error(thzcam.solve(case.matrix, y, method)) < 0.15


@pytest.mark.parametrize("method", [*ENOUGH, "spectral"])
@pytest.mark.parametrize("level", [0.0, -1.0])
def test_no_light_gives_no_signal(gaussian, method, level):
    case = gaussian()
    assert not thzcam.solve(case.matrix, np.full_like(case.y, level), method).any()


@pytest.mark.parametrize("method", [*ENOUGH, "spectral"])
def test_one_unknown_is_enough(method):
    assert abs(thzcam.solve([[1], [2]], [9, 36], method)) == pytest.approx([3])


def test_wirtinger_flow_takes_the_published_step_on_request(gaussian):
    case = gaussian()
    a, z = case.matrix.astype(complex), case.x + 0.02
    gradient = a.conj().T @ ((abs(a @ z) ** 2 - case.y) * (a @ z)) / len(a)
    step = (1 - np.exp(-1 / 330)) / np.linalg.norm(z) ** 2 / np.mean(abs(a) ** 2) ** 2
    x = thzcam.solve(a, case.y, "wf", start=z, step=0.2, iterations=1)
    np.testing.assert_allclose(x, z - step * gradient, rtol=1e-10)


def test_truncated_flow_takes_the_published_step_on_request(gaussian):
    case = gaussian()
    a, z = case.matrix.astype(complex), case.x + 0.05
    misfit = case.y - abs(a @ z) ** 2
    size = len(z) ** 0.5 * abs(a @ z) / np.linalg.norm(a, axis=1) / np.linalg.norm(z)
    kept = (size >= 0.3) & (size <= 5) & (abs(misfit) <= 5 * abs(misfit).mean() * size)
    gradient = 2 * a.conj().T @ (kept * misfit / (a @ z).conj()) / len(a)
    x = thzcam.solve(a, case.y, "twf", start=z, step=0.2, iterations=1)
    np.testing.assert_allclose(x, z + 0.2 * gradient / np.mean(abs(a) ** 2), rtol=1e-10)


@pytest.mark.parametrize("method", ["wf", "twf"])
def test_the_flows_fit_the_cameras_readings_where_the_published_step_cannot(
    optics, phantom, method
):
    matrix = optics.matrix(bernoulli(optics.shape, 200), np.float32)
    y = abs(matrix @ phantom.ravel()) ** 2
    options = {"real": True, "iterations": 200, **DIFFRACTION_OPTIONS.get(method, {})}
    x = thzcam.solve(matrix, y, method, **options)
    assert np.std(abs(matrix @ x) ** 2 - y) < 0.3 * y.std()
    with pytest.raises(thzcam.InputError, match="diverged"):
        thzcam.solve(matrix, y, method, step=0.2, **options)


def test_a_kaczmarz_step_meets_its_reading_by_the_shortest_way():
    row, start = np.array([1 + 2j, -1j, 3]), np.array([0.5, 1j, -1])
    x = thzcam.solve([row], [4.0], "rk", start=start, iterations=1)
    assert row @ x == pytest.approx(2 * np.sign(row @ start))
    assert np.linalg.norm(x - start) == pytest.approx(abs(abs(row @ start) - 2) / 15**0.5)


def test_the_seed_settles_the_result(gaussian):
    case = gaussian(ratio=2)
    first, again, other = (thzcam.solve(case.matrix, case.y, "rk", seed=s) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_flows_load_neither_torch_nor_numba():
    code = (
        "import sys, thzcam; thzcam.solve([[1, 2], [3, 1j]], [1, 2]); "
        "sys.exit(bool({'torch', 'numba'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
