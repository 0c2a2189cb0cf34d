"""Lays out a graph's data from arrays or from a data frame. Every builder ends in `assembly`.

The public builders are in `api`. This folder may import the rest of `graphs`, except `ops`.
"""
