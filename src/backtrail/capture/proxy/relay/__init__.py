"""What runs inside the proxy's process."""
