"""Whether two results show the same part."""
