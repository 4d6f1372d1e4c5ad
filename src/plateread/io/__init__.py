"""Images, directories, label files and model files."""
