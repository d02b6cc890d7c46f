"""Files in and out: file formats, annotation tools' exports, and whole corpora."""
