"""Questions that a reviewer asks: check, diff, evaluate, verify and report."""
