"""What comes in from the output topics."""
