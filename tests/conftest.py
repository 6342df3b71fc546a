import gc
import os

# Set before the libraries load: the tests run one process on each core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest
from hypothesis import settings

import thzcam
from thzcam.cli.main import main

gc.set_threshold(100_000)  # As the commands do.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def optics():
    """The paper's geometry."""
    return thzcam.Optics((28, 28), 0.5, 0.856, standoff_mm=10.0, detector_mm=175.0, gain=1.0)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `thzcam ARGUMENTS` in a scratch folder; gives the exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run
