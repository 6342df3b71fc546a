"""Drivers of real instruments, one module each."""
