"""Masks, fills, the query table, surrogates and the Explanation."""
