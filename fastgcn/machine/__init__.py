"""The layouts and numbers that native code and Python share."""
