"""Two-phase labelling: proposals, corrections, agreement, balance and what to label next."""
