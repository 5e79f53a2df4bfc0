"""The release, apart from `dossel` itself so that any layer may import it."""

__version__ = "0.2.0"
