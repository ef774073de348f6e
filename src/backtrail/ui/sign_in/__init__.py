"""Signing browsers in and out."""
