"""Backends supply the steps of the hop loop, by one protocol, and all give the same bits.

They may import the engine's records, `core` and the kernels, but not the hop loop or the plan.
"""
