"""Bringing rules up to date with new rows, in as few edits as can be."""
