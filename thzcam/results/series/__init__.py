"""A series of frames: its data, its files, and curves against time."""
