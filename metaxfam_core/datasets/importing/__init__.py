"""From a user's files and arrays to a Dataset: read first, build second, and save nothing."""
