"""Makes a run from the readings and masks that a lab already has."""

from thzcam.storage.importing.runs import import_run

__all__ = ["import_run"]
