import re
import tomllib
from dataclasses import fields
from inspect import signature
from pathlib import Path

import pytest

import thzcam
from thzcam.acquisition import plugins
from thzcam.acquisition.bench import DEVICE_TABLES, Bench, Timing, Travel
from thzcam.acquisition.template import TEMPLATE
from thzcam_drivers.layout import Layout
from thzcam_sim.settings import SimSettings

STAGE = '[stage]\ndriver = "sim"\nlimits_mm = [0, 20]\nreference_mm = 10\ndirection = 1\n'
DRIVERS = [(t, name) for t in DEVICE_TABLES for name in plugins.names(f"{t}s") if name != "sim"]


def keys_of(table, driver):
    return signature(plugins.find(f"{table}s", driver, "")).parameters.keys() - {"layout"}


def test_init_writes_a_bench_that_works_as_it_is(cli):
    assert cli("init")[0] == cli("acquire", "bench.toml", "-o", "run.h5", "--count", 5)[0] == 0
    assert thzcam.load("run.h5").info.bench_text == TEMPLATE
    assert "exists already" in cli("init")[1]


@pytest.mark.parametrize(("table", "driver"), DRIVERS)
def test_template_shows_each_driver_with_keys_that_it_has(table, driver):
    (block,) = re.findall(rf'^# driver = "{driver}"\n((?:# .*\n)*)', TEMPLATE, re.MULTILINE)
    assert tomllib.loads(re.sub("(?m)^# ", "", block)).keys() <= keys_of(table, driver)


def test_every_key_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "bench.md").read_text("utf-8")
    tables = thzcam.Optics, Timing, Travel, Layout, SimSettings
    keys = {field.name for table in tables for field in fields(table)}
    keys = keys.union(*(keys_of(*driver) for driver in DRIVERS))
    assert {key for key in keys if f"`{key}`" not in manual} == set()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_file_is_read_however_notepad_saves_it(tmp_path, encoding):
    text = "# Größe in µm\n" + TEMPLATE.replace("[optics]\n", "[Optics]\n")
    (path := tmp_path / "bench.toml").write_text(text, encoding, newline="\r\n")
    assert Bench.load(path).optics == Bench.parse(TEMPLATE, tmp_path).optics


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("pixel_mm", "pixels_mm", "Did you mean 'pixel_mm'"),
        ("[detector]\n", "[detecter]\n", "Did you mean 'detector'"),
        ("standoff_mm = 10.0", "standoff_mm = -1", "standoff_mm cannot be -1"),
        ("pixel_mm = 0.5", "pixel_mm = 0,5", "line 7.*decimal point"),
        ("[28, 28]", "[28, 9999]", "beyond the limit"),
        ("averages = 1", "averages = 0", "averages cannot be"),
        ("averages = 1", "averages = true", "averages"),
        ("averages = 1", "averages = 1_000_000_000_000", "averages cannot be"),
        ('[detector]\ndriver = "sim"', '[detector]\ndriver = "sr83"', "Did you mean 'sr830'"),
        ('[detector]\ndriver = "sim"', '[detector]\ndriver = "sr830"', "lacks resource"),
        ('[detector]\ndriver = "sim"', '[detector]\ndriver="sr830"\nresource="COM3"', "ASRL3"),
        ("[acquisition]\n", STAGE.replace("[0, 20]", "[20, 0]") + "[acquisition]\n", "lowest"),
        ("[acquisition]\n", STAGE.replace("= 10", "= nan") + "[acquisition]\n", "reference_mm"),
        ("[acquisition]\n", '[stage]\ndriver = "sim"\n[acquisition]\n', "lacks limits_mm"),
        ("averages = 1", "rate_hz = 0", "rate_hz cannot be 0"),
        ("averages = 1", "a = " + "[" * 2000 + "]" * 2000, "nested beyond the limit"),
        ("averages = 1", "a = " + "{a=" * 30 + "1" + "}" * 30, "nested beyond the limit"),
        ("averages = 1", "a." * 40_000 + "a = 1", "nested beyond the limit"),
        ("[acquisition]\n", "[" + "'a' . " * 10_000 + "a]\n", "nested beyond the limit"),
        ("averages = 1", "a = {b = 1, " + '"\\"".' * 10_000 + "a = 1}", "nested beyond the limit"),
        ("averages = 1", "settle_ms = " + "9" * 400, "settle_ms is beyond the limits"),
        ("averages = 1", "settle_ms = " + "9" * 5000, "number is beyond the limits"),
        ("standoff_mm = 10.0", "standoff_mm = 1e300", "standoff_mm is beyond the limits"),
        ("pixel_mm = 0.5", "pixel_mm = 1e-300", "pixel_mm is beyond the limits"),
        ("# calibration =", "calibration =", "calibration.h5"),
    ],
    ids=lambda text: text[:30],
)
def test_mistake_gets_one_clear_message(tmp_path, old, new, advice):
    (path := tmp_path / "bench.toml").write_text(TEMPLATE.replace(old, new, 1))
    with pytest.raises(thzcam.Error, match=advice):
        thzcam.Camera.open(path)


def test_real_instruments_need_the_two_facts_that_no_fit_reveals(tmp_path):
    text = TEMPLATE.replace('\ndriver = "sim"', '\ndriver = "screen"', 1).replace("holder =", "#")
    with pytest.raises(thzcam.InputError, match="must state chopped"):
        thzcam.Camera.open(Bench.parse(text, tmp_path))
