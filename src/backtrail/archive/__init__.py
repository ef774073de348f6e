"""What is stored: WARC files, their catalog, and ways in and out of them."""
