"""What a model reads of each word: word vectors, or an encoder's hidden states."""
