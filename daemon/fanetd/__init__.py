"""fanetd: a mesh router for drone swarms that moves routes before links break."""
