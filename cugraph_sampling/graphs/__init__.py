"""Graphs and blocks, their labels and features, and the builders."""
