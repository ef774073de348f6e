"""Semantic bookmarks: learn a part of a page from examples, and find it on other pages."""
