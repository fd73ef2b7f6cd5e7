"""A structured interior-point solver for the linear kernel on tall data."""
