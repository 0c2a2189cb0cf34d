"""The ways to cut ids into batches, and into training, validation and test parts.

They know no graph, and may import only `core`.
"""
