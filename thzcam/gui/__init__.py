"""The operator's window: it asks, calls `thzcam.workflows` and shows."""
