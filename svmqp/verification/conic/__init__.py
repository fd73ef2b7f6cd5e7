"""The check of a custom model, from its conic form as arrays."""
