"""One page for each step of an operator's day."""
