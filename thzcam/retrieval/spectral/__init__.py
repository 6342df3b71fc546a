"""The spectral method's preprocessing and its theory (Monardo and Chi; Luo, Alghamdi and Lu)."""
