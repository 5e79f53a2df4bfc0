"""From findings to sightings: joining, measuring and ranking. Nothing here reads a file."""
