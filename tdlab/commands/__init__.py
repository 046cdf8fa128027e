"""The commands that need no analysis."""
