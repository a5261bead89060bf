"""The instruments that look inside a launch: checks, profiles and the stepper."""
