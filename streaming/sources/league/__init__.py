"""Following and downloading a league's games. Only `nhl` and `hockeytech` know a provider."""
