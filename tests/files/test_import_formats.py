import h5py
import numpy as np
import openpyxl
import pytest
from scipy import io

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.importing import ChoiceError, import_run

OPTICS = thzcam.Optics((4, 6), 0.5, 0.856, 0, np.inf, detection="bucket")
MASKS = bernoulli((4, 6), 30)
SIGNAL = np.random.default_rng(0).uniform(1, 2, 30).round(3)


def assert_whole(run):
    assert run.intensities.tolist() == SIGNAL.tolist()
    np.testing.assert_array_equal(run.masks, MASKS)


def cells(items):
    array = np.empty(len(items), object)
    array[:] = list(items)
    return array


STACK = MASKS.transpose(1, 2, 0)
AN_OBJECT = io.matlab.MatlabObject(np.array([(np.ones(30),)], [("days", object)]), "calendar")


@pytest.mark.parametrize(
    "contents",
    [
        {"run": {"readings": SIGNAL, "masks": STACK, "operator": "A", "gain": 20}},
        {"a": {"detector": {"volts": SIGNAL}, "dmd": {"patterns": cells(MASKS)}}},
        {"y": cells(SIGNAL), "A": cells([mask.ravel("F") for mask in MASKS])},
        {"all": cells([SIGNAL, STACK, "notes"])},
        {"shots": np.array([*zip(SIGNAL, MASKS, strict=True)], [("y", object), ("mask", object)])},
        {"when": AN_OBJECT, "y": SIGNAL, "A": MASKS.reshape(30, -1, order="F")},
    ],
    ids=["struct", "nested", "cells", "mixed cells", "struct array", "object"],
)
def test_matlab_s_containers_are_opened(tmp_path, contents):
    io.savemat(path := tmp_path / "scan.mat", contents)
    assert_whole(import_run(path, path, OPTICS))


def test_structs_cells_and_objects_of_version_7_3(tmp_path):
    def put(group, name, values, kind):
        group[name] = values
        group[name].attrs["MATLAB_class"] = np.bytes_(kind)
        return group[name].ref

    with h5py.File(path := tmp_path / "scan.mat", "w", userblock_size=512) as file:
        hidden, run = file.create_group("#refs#"), file.create_group("run")
        run.attrs["MATLAB_class"] = np.bytes_("struct")
        masks = [put(hidden, str(n), mask.T, "logical") for n, mask in enumerate(MASKS)]
        put(run, "masks", np.array([masks], h5py.ref_dtype), "cell")
        put(run, "y", SIGNAL[None], "double")
        put(run, "name", np.arange(30, dtype="u2")[::-1, None], "char")
        put(file, "when", np.ones((1, 30), "u4"), "datetime")
    assert_whole(import_run(path, path, OPTICS))
    assert_whole(import_run(path, path, OPTICS, column="y", variable="masks"))


def test_plain_hdf5_and_named_fields(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file["entry/volts"], file["entry/masks"], file["title"] = SIGNAL, MASKS, "A"
    assert_whole(import_run(tmp_path / "scan.h5", tmp_path / "scan.h5", OPTICS))
    records = np.rec.fromarrays([np.arange(30), SIGNAL, ["ok"] * 30], names="n,volts,state")
    np.save(tmp_path / "y.npy", records)
    assert_whole(import_run(tmp_path / "y.npy", MASKS, OPTICS))


def test_a_matrix_of_readings_is_flattened_as_its_writer_would(tmp_path):
    io.savemat(
        path := tmp_path / "y.mat", {"W": SIGNAL.reshape(5, 6, order="F"), "F": np.eye(5, 6)}
    )
    with pytest.raises(thzcam.InputError, match=r"W \(5, 6\).*--column"):
        import_run(path, MASKS, OPTICS)
    assert_whole(import_run(path, MASKS, OPTICS, column="W"))
    assert_whole(import_run(SIGNAL.reshape(5, 6), MASKS, OPTICS, flatten="rows"))


@pytest.mark.parametrize("turned", [False, True])
def test_a_column_of_a_wide_table_is_chosen(tmp_path, turned):
    spectra = SIGNAL[:, None] * np.arange(1, 301) / 200
    np.save(path := tmp_path / "y.npy", spectra.T if turned else spectra)
    with pytest.raises(ChoiceError, match="300 in all"):
        import_run(path, MASKS, OPTICS)
    np.testing.assert_allclose(import_run(path, MASKS, OPTICS, column=200).intensities, SIGNAL)


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


LOG = [["Scan 3"], [], [None, "Mask", "Signal (mV)"]]
LOG += [[None, n, value] for n, value in enumerate(SIGNAL.tolist())] + [["Mean", None, 1.5]]


def test_a_workbook_may_hold_readings_settings_and_masks(tmp_path):
    sheets = {"Settings": [["Gain", 20]], "Log": LOG, "Masks": MASKS.reshape(30, -1).tolist()}
    path = save_workbook(tmp_path / "scan.xlsx", **sheets)
    assert_whole(run := import_run(path, path, OPTICS))
    assert run.info.units == "mV"


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = save_workbook(tmp_path / "scan.xlsx", Dark=[[n % 3] for n in range(30)], Leaf=LOG)
    with pytest.raises(ChoiceError, match="--sheet: 'Dark', 'Leaf'"):
        import_run(path, MASKS, OPTICS)
    assert_whole(import_run(path, MASKS, OPTICS, sheet="Leaf"))


def test_a_workbook_that_is_damaged_or_vast_gets_a_message(tmp_path):
    path = save_workbook(tmp_path / "scan.xlsx", Log=LOG)
    book = openpyxl.load_workbook(path)
    book["Log"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(thzcam.InputError, match="limit"):
        import_run(path, MASKS, OPTICS)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(thzcam.InputError, match="cannot be read"):
        import_run(path, MASKS, OPTICS)


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_an_oscilloscope_s_settings_may_stand_beside_the_data(tmp_path, separator):
    aside = ["Record Length|30", "Sample Interval|0.1", "|", "Source|CH1", "Vertical Units|V"]
    aside += ["Vertical Scale|0.5", "Horizontal Units|s", "Yzero|0.0", "Firmware|FV:v22.11"]
    lines = [f"{[*aside, *['|'] * 30][n]}||{n / 10 - 1:.1f}|{y}|" for n, y in enumerate(SIGNAL)]
    (path := tmp_path / "F0000CH1.CSV").write_text("\n".join(lines).replace("|", separator))
    assert_whole(import_run(path, MASKS, OPTICS, column=5))
    assert_whole(import_run(path, MASKS, OPTICS))


def test_settings_may_stand_to_the_right_of_the_first_rows(tmp_path):
    aside = [",,Record Length,30", ",,Sample Interval,0.1,s", *[""] * 28]
    lines = [f"{n / 10:.1f},{y}{aside[n]}" for n, y in enumerate(SIGNAL)]
    (tmp_path / "scope.csv").write_text("\n".join(lines))
    assert_whole(import_run(tmp_path / "scope.csv", MASKS, OPTICS))
