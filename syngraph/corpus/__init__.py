"""Users' files, as examples: a text, its labels, its row, and a tree if the file has one."""
