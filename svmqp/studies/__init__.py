"""The verbs that combine solving and checking."""
