"""Thin commands over the same calls that the pages make."""
