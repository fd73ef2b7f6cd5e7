"""Other tools: their models, the audit of those, and their interfaces."""
