"""One virtual bench. The simulated devices and the wire emulators are views of it."""
