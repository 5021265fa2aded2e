"""Reaching Kafka, with no hockey in it."""
