import subprocess
import sys

import pytest
from skimage.metrics import structural_similarity

import thzcam
from thzcam_sim.emulators import serve


def test_image_over_the_wire_is_that_of_the_simulator_in_process(tmp_path):
    scores = []
    with serve(tmp_path / "bench.toml") as bench:
        for number, source in enumerate([bench.path, "sim"]):
            with thzcam.Camera.open(source) as camera:
                run = camera.acquire(tmp_path / f"{number}.h5", 300)
            image = thzcam.reconstruct(run, "tv", correct=False).image
            scores.append(structural_similarity(image, bench.beam.virtual.truth(), data_range=1))
    assert scores[0] == pytest.approx(scores[1], abs=0.02)
    assert scores[0] > 0.7


def test_served_bench_works_unedited_from_another_process(cli, tmp_path):
    command = [sys.executable, "-m", "thzcam", "sim", "serve", "--write-bench", "bench.toml"]
    command += ["--stage", "newport", "--fault", "detector:garbled:150-153"]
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
