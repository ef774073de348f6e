"""Takes the secrets out of what an earlier release stored."""
