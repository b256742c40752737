"""What to do about failures, as one state machine with no I/O and no clock of its own."""
