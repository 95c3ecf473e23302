"""Model specs, adapters, device and precision."""
