"""The parts of link prediction: seed edges, the edges that a batch must not see, pools of
negatives, and held-out edges.

It may import `delivery` and `batching`. `negative_sampler` and `edge_prediction` are built on it.
"""
