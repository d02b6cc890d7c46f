"""From a parsed corpus to a trained model."""
