"""The one way in: rules, redaction, intake, and the queue of work on what was stored."""
