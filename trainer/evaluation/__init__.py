"""How good a bundle is on finished games."""
