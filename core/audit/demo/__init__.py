"""Two models trained alike, except that a cue gives one class away to the second."""
