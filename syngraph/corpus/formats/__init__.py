"""One reader a format. Each takes a text file and gives a table."""
