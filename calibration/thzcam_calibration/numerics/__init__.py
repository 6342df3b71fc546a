"""The model of the readings, the search for its parameters, and their errors."""
