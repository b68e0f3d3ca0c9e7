"""Rewrites that keep the meaning: flatten, merge, simplify and lower."""
