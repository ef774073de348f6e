"""What the reader was looking for, read from the links they followed."""
