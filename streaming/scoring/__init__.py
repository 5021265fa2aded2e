"""Input records to output records, with no I/O."""
