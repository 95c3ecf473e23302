"""Readers for public corpora, manifests and tables."""
