"""Reference cohorts: fitting the youthfulness index to people of known age."""
