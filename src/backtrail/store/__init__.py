"""Every data file: the home, its keys, the WARC files, the catalog, migrations and erasure."""
