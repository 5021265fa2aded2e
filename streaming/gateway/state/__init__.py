"""Each game's state at any recent moment, and whether it may go on air."""
