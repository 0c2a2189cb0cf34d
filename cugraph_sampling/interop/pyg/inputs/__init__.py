"""What a loader takes: PyG's data, its two stores, or our graph. Each becomes a `Source`."""
