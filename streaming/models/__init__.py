"""Bundles on their way from the trainer to workers and gateways."""
