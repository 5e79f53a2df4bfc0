"""The stages of `survey` and `segment`, and how both go on where they stopped."""
