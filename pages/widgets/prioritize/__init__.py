"""The parts of the Prioritize page."""
