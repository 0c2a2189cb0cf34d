"""The snapshot of a graph, the plan that samples it, the batch that results, and the hop loop.

The engine sees only positions and plain arrays. It may import `core` and the kernels.
"""
