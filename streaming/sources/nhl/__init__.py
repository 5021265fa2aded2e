"""The NHL's API as a source: following games live, and downloading finished ones."""
