"""How much of the machine is ours."""

import os


def all_cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1
