"""Requests, the queue and its worker processes."""
