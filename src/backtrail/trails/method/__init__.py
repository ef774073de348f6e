"""Gasparetti and Micarelli's method: `gathering` reads a link's pages, `need` weighs that."""
