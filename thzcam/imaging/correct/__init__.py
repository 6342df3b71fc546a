"""Settles what is wrong with the readings and the optics, before a method runs."""
