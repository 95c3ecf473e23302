"""Clever Hans: planting a shortcut, and auditing a model for one."""
