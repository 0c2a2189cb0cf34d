"""The passes of a hop: count, pick, gather and number. `hops` runs them in that order."""
