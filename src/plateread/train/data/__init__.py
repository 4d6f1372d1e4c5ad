"""Training data: sources of views, and the PyTorch datasets that cut examples from them."""
