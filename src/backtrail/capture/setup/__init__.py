"""The page that connects a browser, by the extension or by the proxy."""
