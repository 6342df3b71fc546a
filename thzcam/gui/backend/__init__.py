"""The window's processes: the bench's, and those that make images. None imports Qt."""
