"""Benchmarks. docs/explanation/benchmarks.md has the method and the figures."""
