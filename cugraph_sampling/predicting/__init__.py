"""`Predictor`: the shortest way from a graph and labels to a saved model.

It joins `dataloading` and `nn`. Only `network.py` imports torch, and only when a model is needed.
"""
