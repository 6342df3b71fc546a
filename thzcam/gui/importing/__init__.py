"""The dialog that makes a run from the readings and masks that a lab already has."""
