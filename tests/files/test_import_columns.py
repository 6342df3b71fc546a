import pickle

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.importing import ChoiceError, import_run, preview_import

OPTICS = thzcam.Optics((4, 4), 0.5, 0.856, 0, np.inf, detection="bucket")
MASKS, ROWS = bernoulli((4, 4), 40), np.arange(40)
SIGNAL, A, B = np.random.default_rng(0).uniform(1, 2, (3, 40)).round(5)
ACROSS, DOWN = ROWS % 8 * 0.5, ROWS // 8 * 0.5


@pytest.fixture
def table(tmp_path):
    def write(header, *columns, order=ROWS):
        lines = [",".join(str(column[row]) for column in columns) for row in order]
        (tmp_path / "log.csv").write_text("\n".join([header, *lines]), "utf-8")
        return tmp_path / "log.csv"

    return write


def read(path, **options):
    return import_run(path, MASKS, OPTICS, **options)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("stage_x_mm,stage_y_mm,signal_V", (A, B, SIGNAL)),
        ("StageX,StageY,Detector voltage", (A, B, SIGNAL)),
        ("x (mm),y (mm),value", (ACROSS, DOWN, SIGNAL)),
        ("Reference signal (V),Signal (V)", (A, SIGNAL)),
        ("signal,signal_std", (SIGNAL, A)),
        ("laser intensity,reading", (A, SIGNAL)),
        ("mask,Messwert", (ROWS, SIGNAL)),
        ("t,Voltage (V),Temperature (K)", (ROWS / 7, SIGNAL, 300 - ROWS / 100)),
        ("mask,Aux 1 (V)", (ROWS, SIGNAL)),
        ("x,y", (ROWS, SIGNAL)),
    ],
)
def test_the_only_column_that_can_be_meant_is_taken(table, header, columns):
    run = read(table(header, *columns))
    assert run.intensities.tolist() == SIGNAL.tolist()
    assert np.isnan(run.quadratures).all()


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("x,y,signal", (ACROSS, DOWN, SIGNAL)),
        ("X,Y,Power", (A, B, SIGNAL)),
        ("pos x,pos y,z", (A, B, SIGNAL)),
        ("x (V),y (V),detector (V)", (ACROSS, DOWN, SIGNAL)),
        ("mask,Reference signal (V),Lock-in R (V)", (ROWS, A, SIGNAL)),
        ("mask,signal_std,mean", (ROWS, A, SIGNAL)),
        ("mask,set voltage,current", (ROWS, A, SIGNAL)),
        ("mask,laser intensity,detector", (ROWS, A, SIGNAL)),
        ("mask,signal to noise,amplitude", (ROWS, A, SIGNAL)),
        ("mask,Quadrature signal,In-phase signal", (ROWS, A, SIGNAL)),
        ("mask,supply voltage,signal less dark", (ROWS, A, SIGNAL)),
        ("mask,intensity,signal", (ROWS, A, SIGNAL)),
    ],
)
def test_otherwise_the_columns_are_listed_to_choose_from(table, header, columns):
    with pytest.raises(ChoiceError, match=r"--column: column 1.*column 3") as asked:
        read(path := table(header, *columns))
    assert (asked.value.option, list(asked.value.choices)) == ("column", [1, 2, 3])
    for key in (3, header.split(",")[2].upper()):
        assert read(path, column=key).intensities.tolist() == SIGNAL.tolist()


@pytest.mark.parametrize(
    "header", ["stage x,stage y,X,Y", "Theta,Aux 1,X (V),Y (V)", "ref,Freq (Hz),Re,Im"]
)
def test_a_lock_in_s_quadratures_are_told_from_what_is_beside_them(table, header):
    run = read(table(header, ACROSS, B, SIGNAL, A))
    assert (run.intensities.tolist(), run.quadratures.tolist()) == (SIGNAL.tolist(), A.tolist())


def test_amplitude_and_phase_become_x_and_y(table):
    path = table("S21 (dB),Phase (deg),R,angle", 20 * np.log10(SIGNAL), np.rad2deg(A), SIGNAL, A)
    for run in (read(path, column=1, phase=2), read(path, column=3, phase=4, phase_units="rad")):
        np.testing.assert_allclose(run.intensities + 1j * run.quadratures, SIGNAL * np.exp(1j * A))
        assert run.info.units == ""
    with pytest.raises(ChoiceError, match="--phase-units"):
        read(path, column=3, phase=4)


STAMPS = {
    "iso": [f"2026-03-04T10:{n // 9:02}:{n % 9:02}" for n in ROWS],
    "day first": [f"04.03.2026 10:00:{n:02}.{n % 7 + 1}" for n in ROWS],
    "coarse": [f"Mar 4 10:0{n // 25}" for n in ROWS],
    "unix": 1_772_618_400 + ROWS * 0.37,
    "names": [f"C:\\scan 7\\mask{n}.png" for n in ROWS],
    "every tenth": [f"img_{10 * n}_a.bmp" for n in ROWS],
    "numbers": ROWS + 1,
}


@pytest.mark.parametrize("kind", STAMPS)
def test_rows_from_last_to_first_are_refused_or_sorted(table, kind):
    assert read(table("id,signal", STAMPS[kind], SIGNAL)).intensities.tolist() == SIGNAL.tolist()
    path = table("id,signal", STAMPS[kind], SIGNAL, order=ROWS[::-1])
    with pytest.raises(thzcam.InputError, match=r"out of order.*--sort-by 1"):
        read(path)
    assert read(path, sort_by="id").intensities.tolist() == SIGNAL.tolist()
    assert read(path, keep_order=True).intensities.tolist() == SIGNAL[::-1].tolist()


@pytest.mark.parametrize("kind", ["names", "every tenth", "numbers"])
def test_rows_sorted_as_text_are_refused_or_sorted(table, kind):
    by_text = sorted(ROWS, key=lambda row: str(STAMPS[kind][row]))
    path = table("signal,file", SIGNAL, STAMPS[kind], order=by_text)
    with pytest.raises(thzcam.InputError, match="out of order"):
        read(path)
    assert read(path, sort_by=2).intensities.tolist() == SIGNAL.tolist()


@pytest.mark.parametrize("kind", ["iso", "names", "numbers"])
def test_rows_sorted_by_their_reading_are_refused(table, kind):
    with pytest.raises(thzcam.InputError, match="out of order"):
        read(table("id,signal", STAMPS[kind], SIGNAL, order=SIGNAL.argsort()))


def test_a_clock_may_pass_midnight(table):
    times = [f"{(23 + n // 20) % 24}:{(40 + n) % 60:02}:00" for n in ROWS]
    assert read(table("time,signal", times, SIGNAL)).intensities.tolist() == SIGNAL.tolist()


@pytest.mark.parametrize(
    ("header", "suffix", "units"),
    [
        ("Power (dBm)", "", "dBm"),
        ("power_dbm", "", "dBm"),
        ("Power (d Bm)", "", "dBm"),
        ("Power (dBm)\n-", "", "dBm"),
        ("P/dBm", "", "dBm"),
        ("PowerdBm", "", "dBm"),
        ("S21(DB)", "", "dB"),
        ("Level [dBV]", "", "dBV"),
        ("Level (dBVrms)", "", "dBV"),
        ("Pegel in dB", "", "dB"),
        ("Power\ndBm", "", "dBm"),
        ("Y Axis Units: dBm\nTrace", "", "dBm"),
        ("Power", " dBm", "dBm"),
        ("Feedback (mV)", "", "mV"),
        ("Source at 13 dBm; filter 24 dB/oct\n\nsignal", "", ""),
    ],
)
def test_decibels_are_recognised_and_the_values_kept(table, header, suffix, units):
    run = read(table(header, [f"{-value}{suffix}" for value in SIGNAL]))
    assert (run.intensities.tolist(), run.info.units) == ((-SIGNAL).tolist(), units)


def test_other_decibels_must_be_said_to_be_of_a_power_or_a_voltage(table):
    with pytest.raises(ChoiceError, match=r"dBµV.*--units"):
        read(path := table("Level (dBµV)", SIGNAL))
    assert read(path, units="dbv").info.units == "dBV"


def test_power_in_dbm_gives_the_image_of_the_power_in_watts(table):
    watts = np.tensordot(MASKS, np.tri(4), 2) * 1e-3 + 1e-5
    runs = read(table("Power (dBm)", 10 * np.log10(watts / 1e-3))), read(watts)
    np.testing.assert_allclose(*(thzcam.reconstruct(run, "tv").image for run in runs), atol=0.01)


def test_a_preview_holds_the_columns_and_the_question_or_the_run(table):
    path = table("a,b", A, B)
    asked = pickle.loads(pickle.dumps(preview_import(path, MASKS, OPTICS)))
    assert (asked.run, asked.error.choices) == (None, {1: "column 1 ('a')", 2: "column 2 ('b')"})
    assert "log.csv" in asked.error.question
    assert asked.columns[1].first_values == B[:8].tolist()
    answered = preview_import(path, MASKS, OPTICS, **{asked.error.option: 2})
    assert (answered.error, answered.run.intensities.tolist()) == (None, B.tolist())


@pytest.mark.parametrize(
    "wrong",
    [
        {"readings": None},
        {"readings": {"a": 1}},
        {"readings": [[1, 2], [3]]},
        {"readings": "a\0b"},
        {"readings": b"log.csv"},
        {"masks": None},
        {"masks": 3},
        {"masks": ""},
        {"masks": "a\0b"},
        {"optics": "bench.toml"},
        {"output": 3},
        {"column": 1.5},
        {"column": [1]},
        {"quadrature": 2},
        {"decimal": 1},
        {"variable": 3},
        {"samples_per_mask": "many"},
        {"samples_per_mask": True},
        {"count": 10**400},
        {"crop": 3},
        {"units": 3},
        {"sample": None},
        {"info": {}},
        {"colum": 1},
    ],
    ids=lambda wrong: repr(wrong)[:30],
)
def test_a_wrong_argument_raises_a_thzcam_error(wrong):
    with pytest.raises(thzcam.Error):
        import_run(**{"readings": SIGNAL, "masks": MASKS, "optics": OPTICS} | wrong)
