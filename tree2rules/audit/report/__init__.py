"""Rules as HTML: one offline page for a reviewer to sign off, and a table for notebooks."""
