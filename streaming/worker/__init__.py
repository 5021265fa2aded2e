"""The Faust worker. `agent.py` shows its whole flow."""
