"""The back end that keeps the words on an OpenSearch cluster."""
