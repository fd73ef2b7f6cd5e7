"""Many small textbook problems on subsets of the same points, solved side by side."""
