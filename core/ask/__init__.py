"""The asker, which is the only caller of a model."""
