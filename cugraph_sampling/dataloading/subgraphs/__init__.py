"""The samplers that give one induced subgraph per batch.

They may import `dataloading`'s base classes.
"""
