"""Sample k neighbors of each edge type, on the GPU or on CPU threads."""
