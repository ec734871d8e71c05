"""Independent co-evolutions, each with its own validation rows."""
