"""How the cleft score agrees with a team's ratings."""
