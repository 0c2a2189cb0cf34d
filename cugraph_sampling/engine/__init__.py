"""Frozen records, the hop loop and its backends."""
