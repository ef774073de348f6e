"""The recording proxy and its certificate authority."""
