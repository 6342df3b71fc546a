"""What a reconstruction gives, its file, and its exports."""
