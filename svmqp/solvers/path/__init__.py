"""The solution for every C, followed from one breakpoint to the next."""
