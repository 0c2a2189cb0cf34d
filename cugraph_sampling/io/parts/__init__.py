"""A graph split by node owner into parts, one for each rank."""
