"""Targets and dialects as data, with literals and names quoted in one place."""
