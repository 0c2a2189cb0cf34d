"""Holds the commands, with the helpers of `info` (degrees, plot).

This folder may import any module of `cli` but `app`, and the packages below `cli`.
"""
