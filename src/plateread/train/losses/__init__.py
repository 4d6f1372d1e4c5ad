"""Loss functions: each maps a network and a batch to a scalar."""
