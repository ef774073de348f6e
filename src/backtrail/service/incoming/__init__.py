"""What every record passes on its way in, and imports of other tools' files."""
