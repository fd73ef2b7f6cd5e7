"""The verbs on a custom model."""
