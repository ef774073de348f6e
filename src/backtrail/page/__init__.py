"""Pure functions from a page's bytes to its blocks. No I/O."""
