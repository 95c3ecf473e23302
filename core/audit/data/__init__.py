"""Auditing labelled clips before any model exists."""
