"""Looking inside a launch: traces, the stepper, profiles, and who stored what."""
