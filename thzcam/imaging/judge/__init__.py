"""Whether to trust an image."""
