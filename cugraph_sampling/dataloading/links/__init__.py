"""Link prediction: batches of edges, the edges that they must not see, and held-out edges.

It may import the samplers of nodes and `batching`.
"""
