"""The re-finding game, and the log of searches."""
