"""Stars: the visits that matter to someone, with their tags, notes and highlights."""
