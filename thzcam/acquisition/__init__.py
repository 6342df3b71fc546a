"""Device contracts, the bench file, and the camera that ties them together."""
