"""The Lagrange dual, derived on expression trees so that its constants keep their names."""
