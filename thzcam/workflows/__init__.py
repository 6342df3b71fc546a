"""What an operator asks for: check, calibrate, scan, queue, monitor, batch."""
