"""From a run to a result: correct, solve, judge."""
