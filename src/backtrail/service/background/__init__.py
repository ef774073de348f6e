"""The queue's stages, and the worker processes that run them."""
