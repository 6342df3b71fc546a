"""What needs both the instruments and the solvers."""
