"""Predictors of recognition errors, selection under a budget, and studies of both."""
