"""`Graph` and `Block`, and the public functions that take or return them.

A handle holds a `GraphData` or a `BlockData`. The functions here unwrap their arguments, call the
packages below, which know only that data, and wrap the result.
"""
