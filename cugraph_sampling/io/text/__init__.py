"""Turns the bytes of delimited text, Parquet or Matrix Market into chunks of checked columns.

Start at `files`. This folder may import `core`, `conventions` and the shared modules of `io`.
"""
