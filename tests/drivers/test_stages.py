import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import thzcam
from thzcam.acquisition.positioning import open_stage
from thzcam.control import Control
from thzcam.errors import StoppedError
from thzcam_sim.emulators.wires import HAS_TERMINALS


@pytest.fixture(params=["zaber", "newport"])
def stage(request, served, closing_all):
    def start(*faults, **options):
        faults = (f"stage:{fault}" for fault in faults)
        bench = served(*faults, stage=request.param, **{"use_terminals": HAS_TERMINALS} | options)
        return closing_all(open_stage(bench.path)), bench.instruments["stage"]

    return start


def test_moves_survive_each_fault_on_the_wire(stage):
    faults = "queued", "late:1", "garbled:4", "missing:7", "drop:10"
    positioner, carriage = stage(*faults, timeout_s=0.25, use_terminals=False)
    carriage.beam.virtual.move_to = id  # The optics take longer than so short a timeout allows.
    for goal_mm in range(11, 22):
        positioner.move_to(goal_mm)
        assert [positioner.position_mm(), carriage.position_mm] == pytest.approx(
            [goal_mm] * 2, 1e-4
        )


def test_stall_is_an_error(stage):
    positioner, _ = stage("stall")
    with pytest.raises(thzcam.DeviceError, match=r"stalled|following error"):
        positioner.move_to(14)


def test_unhomed_stage_gives_no_position_and_homes_only_when_asked(stage):
    positioner, carriage = stage("unhomed")
    for action in (positioner.position_mm, lambda: positioner.move_to(12)):
        with pytest.raises(thzcam.DeviceError, match="--home"):
            action()
    assert carriage.events == 0
    positioner.home()
    assert positioner.position_mm() == 0


def test_nothing_is_sent_beyond_the_limits_not_even_home(stage):
    positioner, carriage = stage(tables={"stage": {"limits_mm": [5, 20]}})
    for goal_mm in (4.99, 20.01, float("nan")):
        with pytest.raises(thzcam.InputError, match=r"Nothing was moved|finite number"):
            positioner.move_to(goal_mm)
    with pytest.raises(thzcam.InputError, match="Homing takes the stage to 0 mm"):
        positioner.home()
    assert carriage.events == 0


def test_controller_s_own_refusal_is_reported(stage):
    positioner, _ = stage(tables={"stage": {"limits_mm": [0, 400], "reference_mm": 300}})
    with pytest.raises(thzcam.DeviceError, match="refused"):
        positioner.move_to(301)


def test_move_that_takes_too_long_is_stopped(stage):
    positioner, carriage = stage(tables={"stage": {"move_timeout_s": 0.05}})
    carriage.speed_mm_per_s = 0.01
    with pytest.raises(thzcam.DeviceError, match="had not arrived"):
        positioner.move_to(20)
    assert not carriage.moving


@pytest.mark.parametrize("driver", ["zaber", "newport"])
def test_stop_from_another_thread_gets_through(served, connect, driver):
    camera = connect(bench := served(stage=driver, use_terminals=HAS_TERMINALS))
    carriage = bench.instruments["stage"]
    carriage.speed_mm_per_s = 0.01
    with ThreadPoolExecutor(1) as pool:
        move = pool.submit(camera.stage.move_to, 20)
        while not (carriage.moving or move.done()):
            time.sleep(0.005)
        camera.stage.stop()
        with pytest.raises(thzcam.DeviceError, match=r"stopped at 10\."):
            move.result()


def test_conex_in_tracking_mode_is_moving_and_has_not_failed(served, connect):
    bench = served(stage="newport", tables={"stage": {"controller": "conex"}})
    bench.instruments["stage"].tracking = True
    (stage := connect(bench).stage).move_to(15)
    assert stage.position_mm() == 15


@pytest.mark.parametrize("driver", ["zaber", "newport"])
def test_stop_during_a_move_halts_it_and_is_no_failure(served, connect, driver):
    stage = connect(bench := served(stage=driver)).stage
    carriage = bench.instruments["stage"]
    carriage.speed_mm_per_s = 0.01
    with pytest.raises(StoppedError), stage.halted_by(Control(lambda: carriage.moving)):
        stage.move_to(20)
    assert (carriage.events, carriage.moving) == (1, False)
