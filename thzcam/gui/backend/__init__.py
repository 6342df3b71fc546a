"""The window's processes: the bench's, and the workers that compute. None imports Qt."""
