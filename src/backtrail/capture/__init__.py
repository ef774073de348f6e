"""The ways in: the extension, the proxy, the fetcher and the importers."""
