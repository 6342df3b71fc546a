import pytest

import thzcam
from thzcam.retrieval.methods import METHODS
from thzcam_calibration import calibrate


def after(checks):
    """Stops the work when it is asked once more than that."""
    asked = iter(range(checks + 1))
    return lambda: next(asked) == checks


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_stopped_in_its_own_loop(measure, method):
    run, asked = measure(count=100, shape=(12, 12))[0], []
    thzcam.reconstruct(run, method, correct=False, stop=lambda: asked.append(None))
    with pytest.raises(thzcam.StoppedError):
        thzcam.reconstruct(run, method, correct=False, stop=after(len(asked) - 1))
    assert len(asked) > 5


def test_the_corrections_and_the_calibration_are_stopped(measure):
    run, progress = measure("target", 100)[0], []
    with pytest.raises(thzcam.StoppedError):
        thzcam.reconstruct(run, stop=after(3), on_progress=lambda *done: progress.append(done))
    with pytest.raises(thzcam.StoppedError):
        calibrate(run, stop=after(3), on_progress=lambda *done: progress.append(done))
    assert progress == []
