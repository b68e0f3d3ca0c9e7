"""Runs rules: on one record, on a batch, with an explanation, or as a consultation."""
