"""Many solves as one table: planned as cells, run apart from each other, and kept as they end."""
