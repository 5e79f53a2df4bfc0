"""Run a trained network on an image."""
