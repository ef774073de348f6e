"""Fetching addresses and history pages into the archive."""
