"""What the tests share: random rule bases, rows on their boundaries, and ways to execute generated code."""
