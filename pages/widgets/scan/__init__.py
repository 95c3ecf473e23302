"""The parts of the Scan page."""
