"""A model judged on data, and the search for why it fails."""
