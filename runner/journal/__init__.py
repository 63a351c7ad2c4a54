"""Where runs are stored: their events, their blobs and their mail."""
