"""The comparison of region-merging metrics (Sobieranski et al. 2011)."""
