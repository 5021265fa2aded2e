"""From how a game stands to the chance of every final score."""
