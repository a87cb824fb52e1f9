"""Each family owns a block of columns: its statistics, their merge and their evidence."""
