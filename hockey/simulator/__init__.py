"""Made-up games, for demos and tests."""
