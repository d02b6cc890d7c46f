"""What a model reads for each word."""
