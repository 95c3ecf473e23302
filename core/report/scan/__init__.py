"""A scan in words, pictures and files."""
