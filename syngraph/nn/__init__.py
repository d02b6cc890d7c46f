"""Layers: tensors in, tensors out. A mask is boolean, and true means keep."""
