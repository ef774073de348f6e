"""The archive for other tools: WARC and WACZ files, Memento and CDXJ."""
