"""Motion and radio, free of I/O, shared by the simulator and the lab."""
