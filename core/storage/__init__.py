"""The workspace: atomic, versioned files."""
