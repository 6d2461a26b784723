"""Stand-in labels, on which a rehearsal trains and is scored."""
