"""Reading and writing files: file formats, annotation tools' files, and whole corpora."""
