"""The swarm harness: a simulated world, a fast simulator and a real-time lab."""
