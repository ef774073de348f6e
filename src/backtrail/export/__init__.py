"""Pages for other tools and people: WARC, WACZ, HTML and Markdown files, Memento and CDXJ."""
