"""Gasparetti and Micarelli's method. `link_analysis` reads a link's pages; `need` weighs them."""
