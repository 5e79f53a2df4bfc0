"""Fitted by a library, kept as plain arrays, applied without it."""
