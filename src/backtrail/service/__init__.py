"""Wiring: opens a home, joins the features and runs the background work."""
