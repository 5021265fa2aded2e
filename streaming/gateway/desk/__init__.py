"""What an operator sends upstream: corrections, and cues for a rehearsal."""
