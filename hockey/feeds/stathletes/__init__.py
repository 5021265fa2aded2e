"""Stathletes' dense event tracking."""
