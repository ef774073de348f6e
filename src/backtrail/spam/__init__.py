"""Detects spam: from a response's headers before its body arrives, and from its text later."""
