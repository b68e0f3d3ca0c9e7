"""Runs the named benchmarks, or all of them."""

import logging
import sys
from importlib import import_module

SECTIONS = (
    "accuracy",
    "risk",
    "refreshing",
    "distilling",
    "fitting",
    "deciding",
    "computing",
    "processes",
    "large_jobs",
    "rewriting",
    "proofs",
    "reading",
    "targets",
    "compiled",
    "spark",
)

sections, sys.argv[1:] = sys.argv[1:] or SECTIONS, []
if not set(sections) <= set(SECTIONS):
    sys.exit(f"usage: python -m benchmarks [{' | '.join(SECTIONS)}]...")
logging.getLogger("tree2rules").setLevel(logging.ERROR)
for section in sections:
    import_module(f"benchmarks.{section}").main()
