"""Edits: the ways in which a clip is changed before a model hears it, each as plain data."""
