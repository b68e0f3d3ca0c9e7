"""Text to rule set, and its error messages."""
