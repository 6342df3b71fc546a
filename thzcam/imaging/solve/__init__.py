"""Runs a method on corrected readings."""
