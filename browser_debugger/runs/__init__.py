"""Finished runs: finding, comparing and reporting them."""
