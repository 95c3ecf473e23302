"""Finding what a model relies on, from labelled clips alone."""
