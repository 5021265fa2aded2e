"""The rink, in feet from centre ice."""

HALF_LENGTH, HALF_WIDTH = 100, 42.5
BLUE_LINE = 25
GOAL_LINE = 89
