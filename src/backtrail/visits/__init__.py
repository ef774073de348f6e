"""One page over time: its visits, what changed between them, and its blocks."""
