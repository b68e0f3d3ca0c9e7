"""What the importers share. Each writes rule text, so the one parser settles what it means."""
