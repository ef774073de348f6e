"""Readers for the files that other tools write."""
