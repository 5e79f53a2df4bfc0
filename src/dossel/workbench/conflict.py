"""The refusal that keeps two tabs from overwriting each other."""

from dossel.errors import DosselError


class ConflictError(DosselError):
    """What a change was based on has itself changed since the page saw it."""
