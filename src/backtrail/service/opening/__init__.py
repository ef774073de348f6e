"""Finding a home, reading its settings, and becoming or calling its owner."""
