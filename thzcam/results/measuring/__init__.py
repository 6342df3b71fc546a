"""Numbers from a result's maps, each with its standard error."""
