"""Our own producers: replays, and following a league."""
