"""Semantic bookmarks: follow one part of a page across days and sites."""
