"""Finding the secrets in bodies. `ingest/redaction.py` puts it together."""
