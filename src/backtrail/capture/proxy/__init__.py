"""The recording proxy, its certificate authority, and the page that sets a browser up for it."""
