import sys

from tree2rules.cli import main

sys.exit(main())
