"""Trees as PyG graphs: in memory, on disk, and in batches."""
