"""Time everything: python -m benchmarks [--large]. The machine should be doing nothing else."""

import subprocess
import sys

_WITH_LARGE = (
    "survey",
    "sightings",
    "case",
    "large_images",
    "loading",
    "endurance",
    "paper",
    "regions",
)

for name in (*_WITH_LARGE, "commands", "second_look", "workbench"):
    options = sys.argv[1:] if name in _WITH_LARGE else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
