"""Keeping an archive and its installation in order."""
