"""Runs and calibrations, their files, and the import of others' data."""
