"""From the user's table, slide files, gene sets and splits to what training reads."""
