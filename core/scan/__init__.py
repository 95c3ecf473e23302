"""Scanning hours of audio for a detector's alarms: how many are false, and what sets them off."""
