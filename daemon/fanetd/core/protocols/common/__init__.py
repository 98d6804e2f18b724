"""What several of the papers' protocols need."""
