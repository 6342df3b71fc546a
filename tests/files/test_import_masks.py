import tracemalloc
from zipfile import ZipFile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import io, sparse

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.importing import import_run

MASKS = bernoulli((4, 6), 11, seed=1)


def imported(source, count=11, shape=(4, 6), **options):
    optics = thzcam.Optics(shape, 0.5, 0.856, 10.0, 175.0, detection="bucket")
    return import_run(np.sin(np.arange(count) + 1), source, optics, **options).masks


def save_v73(path, arrays):
    """As MATLAB does: HDF5 after a header of 512 bytes, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = array.T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")


def save_pictures(folder, pictures, suffix="png"):
    for number, picture in enumerate(pictures, 1):
        Image.fromarray(picture).save(folder / f"Mask {number}.{suffix}")


@given(
    shape=st.tuples(st.integers(2, 5), st.integers(2, 5)),
    count=st.integers(2, 26),
    coding=st.sampled_from([(0, 1, "?"), (0, 1, ">f8"), (0, 255, "u1"), (-1, 1, "i2")]),
    flat=st.booleans(),
    writer=st.sampled_from(["npy", "npz", "v5", "v7.3"]),
)
def test_masks_come_back_from_any_file(tmp_path_factory, shape, count, coding, flat, writer):
    masks, folder = bernoulli(shape, count), tmp_path_factory.mktemp("masks")
    coded = np.where(masks, coding[1], coding[0]).astype(coding[2])
    if writer.startswith("v"):  # A(k, :) = mask(:)', or masks(:, :, k) = mask.
        stored = np.stack([m.ravel("F") for m in coded]) if flat else np.stack(list(coded), -1)
        (io.savemat if writer == "v5" else save_v73)(path := folder / "m.mat", {"A": stored + 0})
    else:
        stored = coded.reshape(count, -1) if flat else coded
        (np.save if writer == "npy" else np.savez)(path := folder / f"m.{writer}", stored)
    expected = 2 * masks - 1 if coding[0] else masks
    np.testing.assert_array_equal(imported(path, count, shape), expected)


def test_a_cube_follows_the_custom_of_its_writer(tmp_path):
    masks = bernoulli((4, 4), 4)
    np.save(tmp_path / "m.npy", masks)
    io.savemat(tmp_path / "m.mat", {"masks": np.moveaxis(masks, 0, -1)})
    for name in ("m.npy", "m.mat"):
        np.testing.assert_array_equal(imported(tmp_path / name, 4, (4, 4)), masks)


def test_one_of_several_variables_must_be_named(tmp_path):
    columns = sparse.csc_array(np.stack([mask.ravel("F") for mask in MASKS], 1) * 1.0)
    io.savemat(tmp_path / "m.mat", {"A": columns, "B": MASKS})
    with pytest.raises(thzcam.InputError, match=r"A and B.*--variable"):
        imported(tmp_path / "m.mat")
    np.testing.assert_array_equal(imported(tmp_path / "m.mat", variable="A"), MASKS)


@pytest.mark.parametrize(
    ("pictures", "suffix"),
    [
        (MASKS.astype(bool), "bmp"),
        (MASKS.astype("u1"), "png"),
        (MASKS.astype("u2") * 65535, "tif"),
        (np.stack([MASKS.astype("u1") * 255] * 3, -1), "png"),
        (MASKS.astype("u1").repeat(8, 1).repeat(8, 2) * 255, "jpg"),
    ],
)
def test_a_folder_of_pictures_is_read_in_natural_order(tmp_path, pictures, suffix):
    save_pictures(tmp_path, pictures, suffix)
    for stray in ("Thumbs.db", "._Mask 1.png", "notes.txt"):
        (tmp_path / stray).write_text("?")
    np.testing.assert_array_equal(imported(tmp_path), MASKS)


@pytest.mark.parametrize(
    ("picture", "message"),
    [(np.full((4, 6), 128, "u1"), "not a black and white"), (np.zeros((6, 4), "u1"), "6 x 4")],
)
def test_a_picture_that_is_no_mask_is_named(tmp_path, picture, message):
    save_pictures(tmp_path, [*MASKS[:10].astype(bool), picture])
    with pytest.raises(thzcam.InputError, match=f"Mask 11.png.*{message}"):
        imported(tmp_path)


@pytest.mark.parametrize("value", [0.5, 2, np.nan])
def test_another_value_is_refused_with_its_mask(value):
    masks = MASKS.astype(float)
    masks[6, 1, 1] = value
    with pytest.raises(thzcam.InputError, match=f"Mask 7 holds {value}"):
        imported(masks)


def test_masks_of_another_grid_are_refused():
    with pytest.raises(thzcam.InputError, match=r"6 x 4 pixels.*\(11, 4, 6\)"):
        imported(MASKS, shape=(6, 4))


@pytest.mark.parametrize("name", ["m.npy", "m.npz", "m.mat", "v73.mat"])
def test_a_file_cut_short_anywhere_gets_a_message(tmp_path, name):
    path = tmp_path / name
    savers = {"m.mat": io.savemat, "v73.mat": save_v73}
    if name in savers:
        savers[name](path, {"A": MASKS})
    else:
        (np.save if name == "m.npy" else np.savez)(path, MASKS)
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole) - 10, 25, dtype=int):
        path.write_bytes(whole[:length])
        with pytest.raises(thzcam.Error, match=name):
            imported(path)


def test_pickled_objects_are_not_loaded(tmp_path):
    np.savez(tmp_path / "m.npz", MASKS.astype(object))
    with pytest.raises(thzcam.InputError, match="not a plain array"):
        imported(tmp_path / "m.npz")


def test_masks_past_the_limit_are_refused_from_the_header(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (90_000, 256, 256)}
    with ZipFile(tmp_path / "m.npz", "w") as archive, archive.open("m.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with h5py.File(tmp_path / "m.mat", "w") as file:
        unwritten = file.create_dataset("A", header["shape"], "f8", chunks=True)
        unwritten.attrs["MATLAB_class"] = np.bytes_("double")
    tracemalloc.start()
    for name in ("m.npz", "m.mat"):
        with pytest.raises(thzcam.InputError, match="beyond the limit"):
            imported(tmp_path / name, shape=(256, 256))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
