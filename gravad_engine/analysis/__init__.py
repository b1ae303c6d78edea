"""From strain to an answer: vetting glitches, searching, and weighing what was found."""
