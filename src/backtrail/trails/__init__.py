"""Trails of followed links, what the reader was looking for, and the interest profile.

`arrivals` says where a visit may have come from, `tracing` finds the link, and `steps` stores what
`method` read from its two pages. When a trail is shown, `returns` tells which visits only went back
to a page, and `paths` joins the rest.
"""
