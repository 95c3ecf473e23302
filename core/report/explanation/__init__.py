"""An explanation as a timeline, a player, words and files."""
