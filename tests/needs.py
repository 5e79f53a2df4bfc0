"""What a test does without something that `.ci/run` installs."""

import os

import pytest


def lacking(reason):
    """Skip, saying why; but in CI, where nothing may be missing, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
