"""The ways into other tools: estimators for scikit-learn, and export to LIBSVM."""
