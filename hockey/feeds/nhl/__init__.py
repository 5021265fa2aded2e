"""The NHL's play-by-play, archived and live."""
