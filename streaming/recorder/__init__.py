"""Saving each finished game of a feed as a file of our own."""
