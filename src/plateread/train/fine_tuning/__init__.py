"""`train_reader`: adapting a recogniser to a user's typefaces, characters and cameras."""
