"""The one place that guesses which page a request belongs to, where no browser said so.

`open_pages` tells the rules whether a page that is left out may have sent a request. `linker` works
out once, for what was stored, which visits used it, and enters that in the table `uses`.
"""
