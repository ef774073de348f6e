"""The service's side of the browser extension."""
