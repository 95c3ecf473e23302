"""Decoding, the Clip, time regions and label files."""
