"""`DataLoader`: its epochs, its workers, its share among ranks, and its ways of using a GPU.

It may import the rest of `dataloading`, and nothing else there imports it.
"""
