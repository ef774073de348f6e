"""What the reader was looking for, read from the links they followed.

`arrivals` says where a visit may have come from, `tracing` finds the link, `gathering` reads its
two pages for evidence, and `steps` stores that. When a trail is shown, `paths` joins the steps and
`need` weighs their evidence.
"""
