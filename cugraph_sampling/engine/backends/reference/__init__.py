"""The plain NumPy backend, written from the manual.

It judges the compiled backends, and so it may import no kernel.
"""
