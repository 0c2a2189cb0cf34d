"""Knows how graph tools and data sets lay out their files. It sees only names and sampled cells.

Start at `layouts`. This folder may import `core` and the shared modules of `io`.
"""
