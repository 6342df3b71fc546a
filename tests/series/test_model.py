import numpy as np
import pytest

from thzcam.imaging.series.canvas import Canvas
from thzcam.imaging.series.courses import Course, CourseFit


def test_spreading_rows_is_the_transpose_of_viewing():
    rng = np.random.default_rng(0)
    poses, rows = rng.normal(size=(5, 3)) * [2, 2, 0.4], rng.normal(size=(5, 7, 12)).astype("f4")
    canvas = Canvas.under((7, 12), poses)
    maps = rng.normal(size=(5, *canvas.shape))
    spread = canvas.spread(rows, poses, canvas, rows, np.full(5, -1))
    assert np.sum(spread * maps) == pytest.approx(np.sum(rows * canvas.views(maps, poses)), 1e-4)


def test_a_pose_shifts_down_and_across_and_turns_anticlockwise():
    scene = np.random.default_rng(0).random((1, 8, 8))
    views = Canvas((8, 8)).views(scene.repeat(2, 0), np.array([[1, 2, 0], [0, 0, np.pi / 2]]))
    assert views[0, 1:, 2:] == pytest.approx(scene[0, :-1, :-2], abs=1e-5)
    assert views[1] == pytest.approx(np.rot90(scene[0]), abs=1e-5)


def test_a_course_keeps_a_step_sharp_and_smooths_the_noise():
    rng, times = np.random.default_rng(0), np.arange(500) / 50
    truth, responses = np.where(times < 4.3, 0.0, 0.5), rng.normal(10, 1, (1, 500))
    misfit = truth * responses[0] + rng.normal(0, 0.3, 500)
    [course] = CourseFit([Course.flat(times, 0.002, 8)], times, responses, misfit).courses
    assert abs(course(times) - truth)[abs(times - 4.3) > 0.3].max() < 0.03
