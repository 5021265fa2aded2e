"""Bringing a bundle up to date. `update.py` has the steps."""
