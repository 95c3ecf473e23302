"""Auditing a model, or its data, for shortcuts."""
