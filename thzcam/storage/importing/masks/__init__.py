"""Masks from arrays, tables, pictures and recipes."""
