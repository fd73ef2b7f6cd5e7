"""What is asked (checked data) and what is answered (a solution)."""
