"""Probes and small networks."""
