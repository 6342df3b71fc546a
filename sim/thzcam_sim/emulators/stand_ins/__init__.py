"""Stand-ins for vendors' closed libraries, under the vendors' own Python code, in this process."""
