"""Ways in from the live web, and the policy on what may be recorded."""
