import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import io
from scipy.linalg import hadamard

import thzcam
from thzcam.optics import masks as families
from thzcam.storage.importing import ChoiceError, import_run

MASKS = families.bernoulli((4, 8), 12, seed=2)
BYTES = MASKS.astype("u1")
FRINGES = 0.5 + 0.5 * np.cos(np.arange(1, 13)[:, None, None] * np.arange(32).reshape(4, 8) / 5)


def imported(source, readings=12, shape=(4, 8), **options):
    optics = thzcam.Optics(shape, 0.5, 0.856, 0, np.inf, detection="bucket")
    return import_run(np.sin(np.arange(readings) + 1), source, optics, **options).masks


def enlarged(masks, down, across=None):
    return masks.repeat(down, 1).repeat(across or down, 2)


def bordered(frames, value=0):
    return np.pad(frames, [(0, 0), (3, 8), (21, 14)], constant_values=value)


def resized(size):
    return np.array([Image.fromarray(255 * mask).resize(size, Image.NEAREST) for mask in BYTES])


def folder_of(folder, pictures, suffix="png"):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number}.{suffix}")
    return folder


PICTURES = {
    "blue": BYTES[..., None] * np.array([0, 0, 255], "u1"),
    "faint blue": BYTES[..., None] * np.array([0, 0, 3], "u1"),
    "opaque green": BYTES[..., None] * np.array([0, 90, 0, 0], "u1") + np.uint8([0, 0, 0, 255]),
    "dim": BYTES * 50,
    "video levels": BYTES * 219 + 16,
    "10 bits": MASKS.astype("u2") * 1023,
    "12 bits": MASKS.astype("u2") * 4095,
    "black border": bordered(enlarged(BYTES * 255, 5)),
    "white border": bordered(enlarged(BYTES * 255, 5), 255),
    "grey border": bordered(enlarged(BYTES * 255, 5), 128),
    "border of whole blocks": np.pad(enlarged(BYTES * 9, 4), [(0, 0), (4, 4), (16, 16)]),
    "in a corner": np.pad(enlarged(BYTES * 255, 3), [(0, 0), (0, 7), (0, 30)]),
    "not enlarged": bordered(BYTES * 255),
    "stretched": resized((77, 27)),
    "uneven blocks": bordered(resized((54, 27))),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_pictures_of_any_shade_and_frame_give_the_masks(tmp_path, kind):
    masks = imported(folder_of(tmp_path, PICTURES[kind]))
    assert (masks.tolist(), masks.dtype) == (MASKS.tolist(), np.int8)


def test_compressed_frames_with_a_border_give_the_masks(tmp_path):
    frames = bordered(enlarged(BYTES * 255, 11))
    np.testing.assert_array_equal(imported(folder_of(tmp_path, frames, "jpg")), MASKS)


def test_pictures_without_contrast_are_refused(tmp_path):
    white_on_nothing = np.dstack([np.full((48, 8, 3), 255, "u1"), BYTES.reshape(48, 8) * 255])
    with pytest.raises(thzcam.InputError, match="one shade"):
        imported(folder_of(tmp_path, white_on_nothing.reshape(12, 4, 8, 4)))


def test_masks_that_leave_part_of_their_area_unused_need_a_crop():
    masks = imported("raster", count=12)
    frames = bordered(enlarged(masks, 6))
    with pytest.raises(thzcam.InputError, match="--crop"):
        imported(frames)
    np.testing.assert_array_equal(imported(frames, crop=(3, 21, 24, 48)), masks)


@pytest.mark.parametrize(
    "array",
    [
        enlarged(MASKS, 3),
        enlarged(2.0 * MASKS, 2, 5),
        enlarged(MASKS, 2).reshape(12, -1),
        np.moveaxis(enlarged(MASKS == 1, 4), 0, -1),
        bordered(enlarged(MASKS, 4)),
        np.moveaxis(bordered(enlarged(MASKS, 4)), 0, -1),
        MASKS[:, None],
        PICTURES["blue"],
    ],
    ids=lambda array: str(array.shape),
)
def test_an_array_may_be_enlarged_or_framed(array):
    np.testing.assert_array_equal(imported(array), MASKS)


def test_masks_finer_than_the_grid_are_refused():
    with pytest.raises(thzcam.InputError, match=r"Mask 1 has 4 x 8 pixels.*2 x 4 cells"):
        imported(MASKS, shape=(2, 4))


@pytest.mark.parametrize("stack", [BYTES * 255, MASKS == 1, MASKS * 1.0, PICTURES["black border"]])
def test_a_tiff_that_was_written_from_an_array(tmp_path, stack):
    tifffile.imwrite(tmp_path / "whole.tif", stack, compression="zlib")
    for page in stack:
        tifffile.imwrite(tmp_path / "appended.tiff", page, append=True)
    for name in ("whole.tif", "appended.tiff"):
        np.testing.assert_array_equal(imported(tmp_path / name), MASKS)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("m.tif", "L", {"compression": "tiff_lzw"}),
        ("m.tif", "1", {"compression": "group4"}),
        ("m.tif", "RGB", {}),
        ("m.gif", "L", {}),
    ],
)
def test_the_pages_of_a_picture_file(tmp_path, name, mode, options):
    first, *others = (Image.fromarray(mask * 255).convert(mode) for mask in BYTES)
    first.save(path := tmp_path / name, save_all=True, append_images=others, **options)
    np.testing.assert_array_equal(imported(path), MASKS)


FLAT = MASKS.reshape(12, 32)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (FLAT, {"fmt": "%d", "delimiter": ","}),
        (FLAT * 255.0, {"fmt": "%d", "delimiter": ","}),
        (FLAT * 255.0, {"fmt": "%d"}),
        (FLAT.T, {"fmt": "%d", "delimiter": "\t"}),
        (FLAT, {"delimiter": ";", "header": "Masks of 3 March"}),
        (np.r_[[np.arange(32)], FLAT], {"fmt": "%d", "delimiter": ","}),
        (np.c_[1:13, FLAT], {"fmt": "%d", "delimiter": ",", "header": "n" + ",p" * 32}),
        (FLAT, {"fmt": "%d", "delimiter": ",", "header": "sep=,"}),
        (np.c_[["first", *["next"] * 11], FLAT], {"fmt": "%s", "delimiter": ","}),
        (MASKS.reshape(48, 8), {"fmt": "%d", "delimiter": ","}),
    ],
)
def test_masks_in_a_text_table(tmp_path, table, options):
    np.savetxt(tmp_path / "masks.csv", table, comments="", **options)
    np.testing.assert_array_equal(imported(tmp_path / "masks.csv"), MASKS)


def test_a_table_whose_pixels_were_sorted_by_name_is_refused(tmp_path):
    header = ",".join(sorted(f"p{pixel}" for pixel in range(32)))
    np.savetxt(tmp_path / "masks.csv", FLAT, "%d", ",", header=header)
    with pytest.raises(thzcam.InputError, match="p2 comes after p19"):
        imported(tmp_path / "masks.csv")


def test_a_folder_with_a_table_for_each_mask(tmp_path):
    for number, mask in enumerate(2 * MASKS - 1):
        np.savetxt(tmp_path / f"mask{number}.csv", mask, "%d", ",")
    np.testing.assert_array_equal(imported(tmp_path), 2 * MASKS - 1)


def test_the_order_of_a_flat_mask_can_be_given(tmp_path):
    io.savemat(tmp_path / "m.mat", {"A": FLAT})
    np.testing.assert_array_equal(imported(tmp_path / "m.mat", flatten="rows"), MASKS)
    np.testing.assert_array_equal(imported(MASKS.mT.reshape(12, 32), flatten="columns"), MASKS)


def test_grey_masks_keep_their_shades(tmp_path):
    for masks in (FRINGES, 2 * FRINGES - 1, 0.4 * FRINGES, 0.2 + 0.6 * MASKS):
        np.testing.assert_allclose(imported(masks), masks, atol=1e-6)
    frames = bordered(enlarged((FRINGES * 255).round().astype("u1"), 4))
    for source in (frames, folder_of(tmp_path, frames)):
        np.testing.assert_allclose(imported(source), FRINGES, atol=0.002)


def test_shades_in_only_a_few_masks_must_be_confirmed():
    mixed = np.r_[MASKS[:10], FRINGES[:2]]
    with pytest.raises(thzcam.InputError, match=r"Mask 11.*--grey"):
        imported(mixed)
    np.testing.assert_allclose(imported(mixed, grey=True), mixed, atol=1e-6)


def by_sign_changes(size):
    return hadamard(size)[np.count_nonzero(np.diff(hadamard(size)), axis=1).argsort()]


@pytest.mark.parametrize(
    ("recipe", "matrix"),
    [
        ("hadamard-natural", hadamard(32)),
        ("Hadamard-Walsh", by_sign_changes(32)),
        ("hadamard-walsh-2d", np.kron(by_sign_changes(4), by_sign_changes(8))),
        ("hadamard-coarse-to-fine", 2 * families.hadamard((4, 8), 32) - 1),
        ("raster", 2 * np.eye(32) - 1),
        ("bernoulli", 2 * families.bernoulli((4, 8), 32, 7) - 1),
    ],
)
def test_masks_by_recipe(recipe, matrix):
    signed = matrix.reshape(32, 4, 8)
    np.testing.assert_array_equal(imported(recipe, 32, seed=7), signed > 0)
    np.testing.assert_array_equal(imported(recipe, 9, seed=7, count=9, signed=True), signed[:9])
    paired = imported(recipe, 64, seed=7, pairs="interleaved")
    np.testing.assert_array_equal(paired[::2] - paired[1::2], signed)


def test_a_recipe_may_run_by_columns_or_to_and_fro():
    by_columns = imported("hadamard-walsh", 32, flatten="columns", signed=True)
    np.testing.assert_array_equal(by_columns, by_sign_changes(32).reshape(32, 4, 8, order="F"))
    openings = imported("raster-snake", 6, (2, 3)).reshape(6, 6).argmax(1)
    assert openings.tolist() == [0, 1, 2, 5, 4, 3]


def test_a_recipe_is_never_guessed():
    with pytest.raises(ChoiceError, match="hadamard-natural, hadamard-walsh"):
        imported("hadamard", 32)
    with pytest.raises(thzcam.InputError, match=r"32 masks but 12 readings.*--count"):
        imported("hadamard-walsh")
    with pytest.raises(thzcam.InputError, match="powers of two"):
        imported("hadamard-walsh", 12, (3, 4))
