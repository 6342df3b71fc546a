import subprocess
import sys

import pytest
from skimage.metrics import structural_similarity

import thzcam
from thzcam.acquisition.bench import Bench
from thzcam_sim.bench import VirtualBench
from thzcam_sim.emulators import serve


def ssim_of(bench, truth, path):
    with thzcam.Camera.open(bench) as camera:
        run = camera.acquire(path, 300)
    image = thzcam.reconstruct(run, "tv", correct=False).image
    return structural_similarity(image, truth, data_range=1)


@pytest.fixture(scope="module")
def stepped_ssim(tmp_path_factory):
    """Of the simulator in this process."""
    truth = VirtualBench.of(Bench.load("sim")).truth()
    ssim = ssim_of("sim", truth, tmp_path_factory.mktemp("stepped") / "run.h5")
    assert ssim > 0.7
    return ssim


@pytest.mark.parametrize(
    ("modulator", "detector", "rate_hz"),
    [
        ("dlpc900", "sr830", None),
        ("dlpc900", "sr830", 470),
        ("dlpc900", "sr860", 9000),
        ("dlpc900", "nidaq", 9000),
        ("alp", "sr830", 470),
        ("alp", "sr860", 20_000),
        ("alp", "nidaq", 20_000),
    ],
)
def test_image_is_that_of_the_stepped_simulator_whatever_befalls_the_trigger(
    stepped_ssim, tmp_path, modulator, detector, rate_hz
):
    faults = ["trigger:drop:20", "trigger:double:80", "trigger:delay:360", "trigger:drop:1000"]
    pair = {"modulator": modulator, "detector": detector, "rate_hz": rate_hz}
    with serve(tmp_path / "bench.toml", **pair, stage="none", faults=faults) as bench:
        ssim = ssim_of(bench.path, bench.beam.virtual.truth(), tmp_path / "run.h5")
    assert ssim == pytest.approx(stepped_ssim, abs=0.02)


def test_served_bench_works_unedited_from_another_process(cli, tmp_path):
    command = [sys.executable, "-m", "thzcam", "sim", "serve", "--write-bench", "bench.toml"]
    command += ["--stage", "newport", "--fault", "detector:garbled:185-188"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert b"DLPC900" in server.stdout.readline()
            assert cli("check", "bench.toml", "--move-stage")[0] == 0
            status, printed = cli("acquire", "bench.toml", "-o", "run.h5", "--count", 40)
            assert (status, "thzcam resume" in printed) == (1, True)
            assert cli("resume", "run.h5")[0] == 0
            assert "Did you mean 'star'" in cli("sim", "place", "bench.toml", "starr")[1]
            assert cli("sim", "place", "bench.toml", "blocked")[0] == 0
            assert cli("acquire", "bench.toml", "-o", "dark.h5", "--count", 5)[0] == 0
        finally:
            server.kill()
    assert thzcam.load("run.h5").complete
    assert thzcam.load("dark.h5").intensities[0] < 0.01 * thzcam.load("run.h5").intensities[0]
    assert "has ended" in cli("sim", "place", "bench.toml", "star")[1]


def test_serving_replaces_its_own_bench_file_but_never_a_lab_s(tmp_path):
    path = tmp_path / "bench.toml"
    for _ in range(2):
        with serve(path) as bench:
            assert str(bench.ports["detector"]) in path.read_text()
    path.write_text("[optics]")
    with pytest.raises(thzcam.StorageError, match="exists already"), serve(path):
        pass
    assert path.read_text() == "[optics]"
