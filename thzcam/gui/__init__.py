"""The operator's desktop program."""
