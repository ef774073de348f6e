"""The spam gate in use: marks, learning, and what was blocked."""
