"""The browser extension (`webextension/`), and the service's side of it."""
