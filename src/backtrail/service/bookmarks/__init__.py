"""Semantic bookmarks in use: their examples, refreshing and export."""
