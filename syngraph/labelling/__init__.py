"""Help with labelling: which labels to have, which rows to label next, and which are wrong."""
