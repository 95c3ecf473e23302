"""Normalizing, aligning, error rates, phonemes and speaking time."""
