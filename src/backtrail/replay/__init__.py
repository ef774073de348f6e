"""Shows a visit again: request matching, rewriting and headless rendering."""
