"""Everything that makes the shipped networks: their training scenes and loops."""
