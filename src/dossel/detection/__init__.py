"""Find the things in one image."""
