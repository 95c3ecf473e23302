"""Scoring explainers against annotated regions, as Bolaños et al. (2025) do."""
