"""Commands and pages for the rules and the pause."""
