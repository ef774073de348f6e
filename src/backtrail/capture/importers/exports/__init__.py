"""Lists of links from other tools: bookmarks, reading lists and exported histories."""
