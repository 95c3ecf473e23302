"""Figures and exports as functions of results."""
