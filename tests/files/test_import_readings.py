import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.io import savemat

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.importing import import_run

OPTICS = thzcam.Optics((3, 4), 0.5, 0.856, 10.0, 175.0)
X = [1.25, -0.5, 1234.75, 0.03125, 7.0]
Y = [0.5, -0.25, 411.5, 0.0125, 2.5]
NAN = np.nan


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("readings") / "readings.csv"

    def read(text, count=5, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return import_run(path, bernoulli((3, 4), count), OPTICS, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1.25\n-0.5\n1234.75\n0.03125\n7",
        "1,25\r\n-0,5\r\n1234,75\r\n0,03125\r\n7\r\n",
        "1.25,-0.5,1234.75,0.03125,7\n",
        "Scan 12\nsignal;1,25;-0,5;1234,75;0,03125;7;\n",
        "1.25 -0.5  1234.75 3.125E-002 +7.",
        '"1,25"\n"−0,5"\n"1.234,75"\n"0,03125"\n"7,00"\n',
        "1.25 V\n-0.5 V\n1,234.75 V\n0.03125 V\n7 V\n",
        "Scan of 3 March\n\nsignal\n\n1.25\n\n-0.5\n1234.75\n# paused\n0.03125\n7\n\n",
        "count\n5\nsignal\n1.25\n-0.5\n1234.75\n0.03125\n7\n",
        "sep=;\nNr;Wert\n1;1,25\n2;-0,5\n;\n3;1234,75\n4;0,03125\n5;7\nSumme;1242,5\n",
        "0,1.25\n1,-0.5\n2,1234.75\n3,0.03125\n4,7\n",
        "mask,signal\n-,-\n0,1.25\n1,-0.5\n2,1234.75\n3,0.03125\n4,7\n",
        ",0\n0,1.25\n1,-0.5\n2,1234.75\n3,0.03125\n4,7\n",
        "0 1,25\n1 -0,5\n2 1234,75\n3 0,03125\n4 7\n",
        "# t (s)  signal (V)\n0.1 1.25\n0.2 -0.5\n0.4 1234.75\n0.5 0.03125\n0.7 7\n",
        "".join(f"2026-03-04 12:00:0{n}\t{x}\t1000\tOK\n" for n, x in enumerate(X)),
        "Gain,20\n" + "".join(f"mask{n}.png,{x}\n" for n, x in enumerate(X)) + "Mean,248.5",
        "monitor,signal\n" + "".join(f"{y},{x}\n" for x, y in zip(X, Y, strict=True)),
    ],
)
def test_files_as_labs_save_them_give_the_same_readings(read, text):
    run = read(text)
    assert run.intensities.tolist() == X
    assert np.isnan(run.quadratures).all()


@given(
    values=st.lists(st.floats(-1e6, 1e6) | st.just(NAN), min_size=12, max_size=30),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Lock-in log 7, 3 March", ""]]),
    beside=st.sets(st.sampled_from(["index", "time"])),
    empty_at=st.sets(st.integers(0, 12), max_size=3),
)
def test_any_dialect_gives_the_exact_values(
    read, values, dialect, encoding, newline, title, beside, empty_at
):
    assume(np.isfinite(values).sum() > 5)
    others = {"index": lambda n: str(n + 1), "time": lambda n: f"{n * 0.37:.2f}"}
    rows = [[*sorted(beside), "signal(µV)"]]
    rows += [[*(others[k](n) for k in sorted(beside)), f"{v:.17e}"] for n, v in enumerate(values)]
    lines = [dialect[0].join(cell.replace(".", dialect[1]) for cell in row) for row in rows]
    for place in empty_at:
        lines.insert(place, "")
    run = read(newline.join(title + lines), len(values), encoding)
    np.testing.assert_array_equal(run.intensities, values)
    assert run.info.units == "µV"


@given(lost=st.integers(0, 19), fate=st.sampled_from(["", "OVLD", None]), indexed=st.booleans())
def test_a_lost_reading_never_shifts_the_others(read, lost, fate, indexed):
    values = np.random.default_rng(0).normal(size=20)
    cells = [fate if n == lost else value for n, value in enumerate(values)]
    lines = [f"{n},{c}" if indexed else str(c) for n, c in enumerate(cells) if c is not None]
    values[lost] = NAN
    if indexed and fate == "":
        np.testing.assert_array_equal(read("\n".join(lines), 20).intensities, values)
    else:
        with pytest.raises(thzcam.InputError, match="NaN"):
            read("\n".join(lines), 20)


@given(st.text('0123456789,.;-e \t\n\n\n"#NaV', max_size=60), st.integers(1, 6))
def test_any_text_gives_a_run_or_a_message(read, text, count):
    try:
        outcome = len(read(text, count)) == count
    except thzcam.Error as error:
        outcome = "readings.csv" in str(error)
    assert outcome


@pytest.mark.parametrize("gap", ["NaN", "#N/A", "#DIV/0!", "n/a", "---", "-1.#IND", "9.9E37"])
def test_a_missing_reading_keeps_its_place(read, gap):
    run = read(f"1.5\n{gap}\n2.5\n0.5\n3.5")
    assert run.usable.tolist() == [True, False, True, True, True]
    assert run.intensities[2] == 2.5


@pytest.mark.parametrize(
    "text", ["1.5,,2.5,0.5,3.5", "12:00;1.5\n12:01;\n12:02;2.5\n12:03;0.5\n12:04;3.5"]
)
def test_an_empty_cell_keeps_its_place(read, text):
    np.testing.assert_array_equal(read(text).intensities, [1.5, NAN, 2.5, 0.5, 3.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5\n2.5\n\n0.5\n3.5\n", "5 masks but 4 readings.*Line 3 is empty.*NaN"),
        ("1.5,2.5,0.5,3.5,", "5 masks but 4 readings"),
        ("Gain,20\n9:01,.5\n9:02,.1\n9:04,.3\n9:05,.2", "5 masks but 4 readings"),
        ("\n1.5\n2.5\n0.5\n3.5\n", "Line 1 is empty"),
        ("1.5\n2.5\nERROR\n0.5\n3.5", "Line 3 holds 'ERROR'"),
        ("1.5\n2.5\n0.5\n3.5\n1.5\n4.5", "5 masks but 6 readings"),
        ("mask,y\n1,.5\n2,.1\n4,.3\n5,.9\n6,.2", "line 4.*from 2 to 4"),
        ("mask,y\n5,.5\n4,.1\n3,.3\n2,.9\n1,.2", "line 3.*out of order"),
        ("time,v\n.5,.5\n.4,.1\n.3,.3\n.2,.9\n.1,.2", "line 3.*out of order"),
        ("1 .5 .2\n2 .1\n3 .3 .1\n4 .9 .4\n5 .2 .1", "Line 2 has 2 cells"),
        ("i,v\n1,5,5\n2,7,25\n3,1,5\n4,2,5\n5,9,75", "line 2, commas seem to be both"),
        ("3,14\n2,71\n9,81\n1,41\n6,62", "line 1, 3,14 may be one number or two.*--decimal"),
        ("v\n1.234\n512\n3.456\n78\n9.100", "line 2.*group thousands.*--decimal"),
        ("1.5\n2,5\n0.5\n3.5\n4.5", "line 2, '2,5' is not a number|Line 2 has 2 cells"),
        ("1.5 mV\n900 µV\n1.5 mV\n1.2 mV\n1.1 mV", "units change.*line 2"),
        (".5,.2\n.1,.7\n.3,.1\n.9,.4\n.2,.3", "Cannot tell.*--column"),
        ("X,Y\n1kg,.2\n4kg,.7\n2kg,.1\n9kg,.4\n3kg,.3", "units in the header"),
        (".2,1kg\n.7,4kg\n.1,2kg\n.4,9kg\n.3,3kg", "Cannot tell"),
        ("NaN\n" * 5, "no numbers"),
        ("", "no numbers"),
    ],
)
def test_doubt_is_refused_with_its_place_and_remedy(read, text, message):
    with pytest.raises(thzcam.InputError, match=message):
        read(text)


def test_the_decimal_mark_settles_doubt(read):
    pairs, grouped = "3,14\n2,71\n9,81\n1,41\n6,62", "v\n1.234\n512\n3.456\n78\n9.100"
    assert read("1;3,141\n2;2,718\n3;9,810\n4;1,414\n5;6,626").intensities[0] == 3.141
    assert read(pairs, decimal=",").intensities[0] == 3.14
    assert read(pairs, decimal=".", column=2).intensities[0] == 14
    assert read(grouped, decimal=",").intensities[0] == 1234
    assert read(grouped, decimal=".").intensities[0] == 1.234


@pytest.mark.parametrize("header", ["Y (mV),R (mV),X (mV)\n", "Y,R,X\nmV,mV,mV\n"])
def test_columns_are_chosen_by_name_or_number(read, header):
    text = header + "".join(f"{y},{np.hypot(x, y)},{x}\n" for x, y in zip(X, Y, strict=True))
    for run in (read(text), read(text, column=3, quadrature="y")):
        assert (run.intensities.tolist(), run.quadratures.tolist(), run.info.units) == (X, Y, "mV")
    assert read(text, column="1").intensities.tolist() == Y
    with pytest.raises(thzcam.InputError, match=r"'Z' names no.*column 2 \('R"):
        read(text, column="Z")


@pytest.mark.parametrize("array", [X, [X], np.c_[X], np.c_[1:6, X], np.c_[1:6, X].T])
def test_readings_from_an_array_in_any_orientation(tmp_path, array):
    np.save(tmp_path / "y.npy", array)
    assert import_run(tmp_path / "y.npy", bernoulli((3, 4), 5), OPTICS).intensities.tolist() == X


def test_complex_readings_are_x_and_y():
    run = import_run(np.array(X) + 1j * np.array(Y), bernoulli((3, 4), 5), OPTICS)
    assert (run.intensities.tolist(), run.quadratures.tolist()) == (X, Y)


def test_one_matlab_file_may_hold_both(tmp_path):
    masks, path = bernoulli((3, 4), 5), tmp_path / "scan.mat"
    savemat(path, {"A": np.moveaxis(masks, 0, -1), "scan_1": X, "scan_2": Y, "note": "hello"})
    run = import_run(path, path, OPTICS, column="scan_2", output=tmp_path / "run.h5", sample="S")
    saved = thzcam.load(run.path)
    assert (saved.intensities.tolist(), saved.info.sample) == (Y, "S")
    np.testing.assert_array_equal(saved.masks, masks)


@pytest.mark.parametrize("text", ["1\n" * 400_000, "1," * 2_100_000], ids=["lines", "cells"])
def test_text_past_a_limit_is_refused(read, text):
    with pytest.raises(thzcam.Error, match="beyond the limit"):
        read(text)


@pytest.mark.parametrize("filler", [" ", " \t", "(", "[ "])
def test_a_very_long_cell_is_passed_over(read, filler):
    """At this length, a pattern that takes quadratic time would run for hours."""
    lines = ["Scan" + filler * 1_500_000 + "3", *(f"{n} {x}" for n, x in enumerate(X))]
    assert read("\n".join(lines)).intensities.tolist() == X


def test_a_binary_file_is_called_so(read):
    with pytest.raises(thzcam.InputError, match="not text"):
        read(np.random.default_rng(0).bytes(5000).decode("latin-1"), encoding="latin-1")
