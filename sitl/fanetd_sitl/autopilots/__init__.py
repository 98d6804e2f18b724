"""What stands in for each drone's flight controller in the lab."""
