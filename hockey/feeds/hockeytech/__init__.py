"""HockeyTech's LeagueStat, which serves the PWHL, the AHL, the ECHL and Canada's juniors."""
