"""Telling spam from a response's head before its body arrives, and from a page's blocks after."""
