"""From a run to a picture: correct, solve, judge, export."""
