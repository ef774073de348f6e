"""Learns a part of a page from examples, and finds it on other pages.

A page is read as a `tree` and measured in `page_features`. `learning` turns an example into a
`sketch`, `finding` weighs the `clues` that spans of another page share with it, and `excerpts` cuts
one out.
"""
