"""Finding parsers, vectors and encoders on disk, and fetching the ones that are missing.

Nothing here touches the network for a file that is already on disk.
"""
