"""Trails in use: tracing them in the background, and the interest profile."""
