"""Puts the features together: their list, the command line, the service and its web app."""
