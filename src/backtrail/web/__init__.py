"""The web app: parse a request, call one feature, present the result."""
