"""The emulated DLPC900."""
