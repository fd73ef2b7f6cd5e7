"""The active-set finish, which turns a rough answer into one at rounding level."""
