"""From raw values to a signal: the lock-in's phase, stretches, drift, lag and noise."""
