"""The emulated stages."""
