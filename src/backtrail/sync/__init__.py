"""One archive on several computers, through a folder or bucket that only ever sees ciphertext.

The target holds two kinds of file, and none is ever edited. `segments` are WARC files. The
`state_files` carry `entries` that merge in any order: which segments exist, what was forgotten, and
what the user authored. `rounds` reads and writes them all once.
"""
