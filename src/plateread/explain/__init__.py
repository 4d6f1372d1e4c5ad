"""The trace of one read, as data, text and a picture."""
