import tomllib
from contextlib import ExitStack

import numpy as np
import pytest
import tomlkit

import thzcam
from thzcam_sim.emulators import serve
from thzcam_sim.presets import bench_text


@pytest.fixture
def closing_all():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def served(tmp_path, closing_all):
    """Serves a bench with no noise. `tables` are changes to the written bench file."""

    def start(*faults, stage="none", timeout_s=1.0, tables=None, **options):
        quiet, path = tmp_path / "quiet.toml", tmp_path / "bench.toml"
        quiet.write_text(bench_text() + "snr = 1e9\nphase_deg = 120\n")
        serving = serve(path, quiet, stage=stage, faults=faults, timeout_s=timeout_s, **options)
        bench = closing_all(serving)
        written = tomllib.loads(path.read_text())
        for name, changes in (tables or {}).items():
            written[name] = written.get(name, {}) | changes
        path.write_text(tomlkit.dumps(written))
        return bench

    return start


@pytest.fixture
def connect(closing_all):
    return lambda bench: closing_all(thzcam.Camera.open(bench.path))


@pytest.fixture
def assert_on_own_masks():
    """Each reading is that of its own mask: neighbours differ by ten times the tolerance."""

    def check(run, bench):
        virtual, expected = bench.beam.virtual, []
        for mask in run.masks:
            virtual.show(mask)
            expected.append(virtual.steady_signal())
        measured = np.hypot(run.intensities, np.nan_to_num(run.quadratures))
        assert run.complete
        np.testing.assert_allclose(measured, expected, 0, 0.01 * np.median(expected))

    return check
