"""Finds the masks that a source holds, and counts them before it loads them."""

import math
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics.limits import check_size
from thzcam.storage import pictures
from thzcam.storage.importing.arrays import ARRAY_SUFFIXES, Source, list_arrays
from thzcam.storage.importing.masks.arranging import MaskStack, stack_among
from thzcam.storage.importing.masks.levels import with_negatives
from thzcam.storage.importing.masks.picture_files import in_folder, in_picture_stack
from thzcam.storage.importing.masks.recipes import RECIPES, Grid
from thzcam.storage.importing.masks.tables import table_arrays
from thzcam.storage.importing.options import ChoiceError, ImportOptions
from thzcam.storage.importing.text.tables import TEXT_SUFFIXES
from thzcam.storage.importing.text.workbooks import WORKBOOK_SUFFIXES

_TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES)
MASK_SUFFIXES = (*ARRAY_SUFFIXES, *_TABLE_SUFFIXES, *pictures.SUFFIXES)


def find_masks(source: Source, grid: Grid, options: ImportOptions) -> MaskStack:
    """The masks that the readings belong to, with the negatives if those were read too."""
    stack = _find(source, grid, options)
    count, paired = options.count or stack.count, bool(options.pairs or options.negative)
    if not stack.count:
        raise InputError("There are no masks in it.")
    if count > stack.count:
        raise InputError(f"--count is {count}, but there are only {stack.count} masks.")
    check_size(grid, max(stack.count, count * (1 + paired)))

    def load() -> tuple[NDArray[Any], list[str]]:
        masks, how = stack.load()
        masks, how = masks[:count], how + [f"the first {count}"] * (count < stack.count)
        if paired:
            interleaved = options.pairs != "blocks"
            then = "each followed by its negative" if interleaved else "then all their negatives"
            return with_negatives(masks, interleaved), [*how, then]
        if options.signed and masks.min() >= 0:
            return 2 * masks - 1, [*how, "with -1 for closed"]
        return masks, how

    return MaskStack(count * (1 + paired), load, stack.variable)


def _find(source: Source, grid: Grid, options: ImportOptions) -> MaskStack:
    if not isinstance(source, str | os.PathLike):
        return stack_among(list_arrays(source), grid, options)
    path, suffix = Path(source), Path(source).suffix.lower()
    if not path.exists() and str(source).lower().startswith(("hadamard", *RECIPES)) and not suffix:
        return _by_recipe(str(source).lower(), grid, options)
    if path.is_dir():
        return in_folder(path, grid, options)
    path.stat()
    if suffix in ARRAY_SUFFIXES:
        return stack_among(list_arrays(path), grid, options)
    if suffix in _TABLE_SUFFIXES:
        return stack_among(table_arrays(path, grid, options.decimal), grid, options)
    if suffix in pictures.SUFFIXES:
        return in_picture_stack(path, grid, options)
    raise InputError(
        f"Masks come as a folder, a recipe, or a file that ends in {', '.join(MASK_SUFFIXES)}."
    )


def _by_recipe(name: str, grid: Grid, options: ImportOptions) -> MaskStack:
    if name not in RECIPES:
        question = "There is no such file or folder, and no recipe has that whole name."
        raise ChoiceError(question, "masks", {recipe: recipe for recipe in RECIPES})
    count, by_columns = options.count or math.prod(grid), options.flatten == "columns"

    def load() -> tuple[NDArray[Any], list[str]]:
        masks = RECIPES[name](grid[::-1] if by_columns else grid, count, options.seed)
        how = [f"{count} by recipe", *[f"seed {options.seed}"] * bool(options.seed)]
        return (masks.mT.copy(), [*how, "column by column"]) if by_columns else (masks, how)

    return MaskStack(count, load)
