"""The pages of semantic bookmarks."""
