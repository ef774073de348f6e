"""Finds visits: query language, index, ranking, snippets and versions."""
