"""Which masks a run shows, and when."""
