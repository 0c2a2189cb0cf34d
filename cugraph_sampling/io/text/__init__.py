"""Turns the bytes of delimited text or Matrix Market into chunks of checked columns.

`lines` decodes a file, `records` splits its rows, `delimited` finds the table in them, and `values`
parses numbers and dates. This folder may import `core`, `conventions` and the modules of `io`.
"""
