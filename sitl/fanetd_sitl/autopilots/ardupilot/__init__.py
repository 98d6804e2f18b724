"""Real ArduCopter, from the user's own SITL binary."""
