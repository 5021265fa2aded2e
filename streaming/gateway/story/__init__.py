"""What a show tells of a game, in a theme's words: the same for a graphic and for the flat row."""
