"""The parts of the Clever Hans page."""
