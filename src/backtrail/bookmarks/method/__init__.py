"""Learns a part of a page from examples, and finds it on other pages.

A page is read as a `tree` and measured in `page_features`. `learning` turns an example into
`example_features`, `matching` weighs each span's `similarity` to those, and `excerpts` cuts the
best one out.
"""
