"""Results as text, HTML, LaTeX or JSON data. Nothing here knows of SVMs."""
