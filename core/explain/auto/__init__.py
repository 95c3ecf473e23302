"""`auto`: an explainer that chooses its own masks and fills, and stops when its curve is stable."""
