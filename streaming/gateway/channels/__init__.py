"""Channels: what an operator has on air, and the game that it is of."""
