"""Makes a run from the readings and masks that a lab already has."""

from thzcam.storage.importing.masks.recipes import RECIPES
from thzcam.storage.importing.masks.stacks import MASK_SUFFIXES
from thzcam.storage.importing.options import ChoiceError, ImportOptions
from thzcam.storage.importing.readings import READING_SUFFIXES
from thzcam.storage.importing.runs import ColumnPreview, Preview, import_run, preview_import

__all__ = [
    "MASK_SUFFIXES",
    "READING_SUFFIXES",
    "RECIPES",
    "ChoiceError",
    "ColumnPreview",
    "ImportOptions",
    "Preview",
    "import_run",
    "preview_import",
]
