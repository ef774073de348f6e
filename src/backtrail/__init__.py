"""Backtrail: a personal web archive."""
