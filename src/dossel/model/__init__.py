"""Save, load and apply models."""
