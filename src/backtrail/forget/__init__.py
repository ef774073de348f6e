"""Forgetting pages on request, and expiring them by age or quota."""
