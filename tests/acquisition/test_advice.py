import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.acquisition.masks.references import total_masks
from thzcam.optics.limits import check_size
from thzcam.workflows.check import advise, check_bench
from thzcam.workflows.check.advice import Conditions
from thzcam.workflows.resuming import resume
from thzcam.workflows.scan import scan
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings


def test_a_runs_own_averages_last_through_a_resume(camera, path, stop_after):
    camera.acquire(path, 20, averages=3, **stop_after(5))
    run = camera.resume(path)
    assert camera.detector.reads == 3 * len(run)
    assert (run.complete, run.info.changes) == (True, ())
    assert run.info.settings["acquisition"]["averages"] == 3


def test_the_rest_of_a_scan_keeps_them(staged, path, stop_after):
    (first,) = scan(staged, path, [10, 12], count=20, averages=2, **stop_after(5))
    runs = resume(staged, first.path)
    assert [run.info.settings["acquisition"]["averages"] for run in runs] == [2, 2]


@pytest.mark.parametrize("averages", [0, 2.5, 10**6])
def test_impossible_averages_are_refused(camera, path, averages):
    with pytest.raises(thzcam.InputError, match="averages"):
        camera.acquire(path, averages=averages)
    assert not path.exists()


@given(st.integers(2, 512), st.floats(1, 1e4), st.floats(0, 1), st.floats(1, 1e5))
def test_the_advice_can_be_taken_and_keeps_to_the_time(side, snr, mask_s, seconds):
    conditions = Conditions(side**2, snr, mask_s, mask_s / 3)
    advice, longer = conditions.best_run(seconds), conditions.best_run(4 * seconds)
    check_size((side, side), total_masks(advice.count))
    assert advice.duration_s <= seconds or (advice.count, advice.averages) == (48, 1)
    assert advice.duration_s >= total_masks(advice.count) * mask_s
    assert longer.uncertainty <= max(1.2 * advice.uncertainty, 0.03)


def test_bernoulli_masks_stay_unless_others_gain():
    assert Conditions(784, 1000, 0.01, 0.01).best_run(600).masks == "bernoulli"
    assert Conditions(784, 10, 0.001, 0.001).best_run(1).masks == "smooth"
    assert Conditions(784, 10, 0.3, 0.1).best_run(120).masks == "adaptive"


def test_the_advised_run_of_a_weak_source_is_about_as_certain_as_promised(optics, path):
    camera = simulated_camera(optics, SimSettings(scene="letter-f", snr=12))
    advice = advise(camera, 0.1)
    result = thzcam.reconstruct(camera.acquire(path, **advice.options))
    error = np.sqrt(np.mean((result.image - virtual_bench_of(camera).truth()) ** 2))
    assert advice.uncertainty / 2 < error < 2 * advice.uncertainty
    assert check_bench(camera, longest_latency_s=0.01, seconds=0.1).advice.masks == advice.masks


def test_no_advice_is_given_behind_a_blocked_beam(optics):
    with pytest.raises(thzcam.DeviceError, match="hardly change"):
        advise(simulated_camera(optics, SimSettings(scene="blocked")))


def test_the_command_takes_the_run_that_it_announces(cli):
    status, printed = cli("acquire", "sim", "-o", "run.h5", "--time", "0.02s")
    plan = thzcam.load("run.h5").info.plan
    assert status == 0
    assert f"{plan.count} {plan.family} masks" in printed
    assert cli("acquire", "sim", "-o", "other.h5", "--time", "1min", "--count", 9)[0] != 0
    assert "--averages" in cli("check", "sim")[1]
