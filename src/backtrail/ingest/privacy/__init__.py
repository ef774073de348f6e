"""What may be recorded: the user's rules, the signs of a private page, and pauses."""
