"""Solvers, priors and spectral theory: an operator and readings in, a vector out."""
