"""What the bench check finds out about batches and triggers, over the wire."""

import pytest

from thzcam.workflows.check import check_bench


@pytest.fixture
def problems(served, connect):
    def check(*faults, **options):
        report = check_bench(connect(served(*faults, **options)), longest_latency_s=0.01)
        return {f.name: f"{f.value}. {f.advice}" for f in report.findings if not f.ok}

    return check


@pytest.mark.parametrize(("batch", "failed"), [(400, ["Mask order"]), (1, [])])
def test_dlpc900_that_ignores_the_order_of_its_table_needs_single_masks(problems, batch, failed):
    assert list(problems("modulator:unordered", tables={"modulator": {"batch": batch}})) == failed


@pytest.mark.parametrize(
    ("modulator", "detector", "rate_hz"),
    [("dlpc900", "sr830", 450), ("alp", "sr860", 20_000), ("dlpc900", "nidaq", 9000)],
)
def test_sound_triggered_bench_passes(problems, modulator, detector, rate_hz):
    assert not problems(modulator=modulator, detector=detector, rate_hz=rate_hz)


@pytest.mark.parametrize(
    ("modulator", "detector", "fault", "words"),
    [
        ("dlpc900", "sr860", "unplugged", "0 triggers for 36 masks. Check the cable"),
        ("alp", "nidaq", "unplugged", "No trigger came"),
        ("alp", "sr860", "double:40", "wrong in 1 of 3"),
        ("alp", "sr860", "invert", "wrong edge"),
        ("dlpc900", "nidaq", "invert", "invert_trigger"),
        ("dlpc900", "sr860", "delay:1-999", "too late"),
        ("alp", "nidaq", "delay:1-999", "too late"),
    ],
)
def test_each_fault_of_the_trigger_is_found_alone(problems, modulator, detector, fault, words):
    found = problems(f"trigger:{fault}", modulator=modulator, detector=detector, rate_hz=5000)
    assert list(found) == ["Trigger"]
    assert words in found["Trigger"]


@pytest.mark.parametrize(
    ("tables", "name", "words"),
    [
        ({"modulator": {"trigger_bit": 1}}, "Trigger", "trigger_bit"),
        ({"detector": {"time_constant_s": 1e-3}}, "Rate", "The fastest is"),
        (
            {"detector": {"time_constant_s": 3e-5}, "acquisition": {"settle_ms": 0.01}},
            "Trigger",
            "too early",
        ),
    ],
)
def test_setting_that_spoils_the_trigger_is_found(problems, tables, name, words):
    assert words in problems(detector="sr860", rate_hz=5000, tables=tables)[name]


def test_instrument_s_failure_is_told_without_a_command(problems):
    assert problems("stage:unhomed", stage="zaber")["Check"].endswith("and home it.")
