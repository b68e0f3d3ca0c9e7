"""The npm packages that `.ci/run` installs beside the Python ones."""

import shutil
import sys
from pathlib import Path

from tests.support.needs import need

MODULES = Path(sys.prefix) / "node_modules"


def need_packages(*names):
    need(shutil.which("node") and all((MODULES / name).exists() for name in names), f"Node with {', '.join(names)}")
