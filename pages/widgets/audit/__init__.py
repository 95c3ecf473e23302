"""The audit's form, and the views of its results."""
