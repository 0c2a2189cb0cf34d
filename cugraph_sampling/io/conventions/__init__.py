"""Knows how graph tools and data sets lay out their files. It sees only names and sampled cells.

`sniffing` finds the delimiter and the header, and `layouts` what the columns mean.
This folder may import `core` and the shared modules of `io`.
"""
