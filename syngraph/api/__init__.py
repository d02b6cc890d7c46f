"""The Python interface: the estimator, the PyG dataset and ``load``."""
