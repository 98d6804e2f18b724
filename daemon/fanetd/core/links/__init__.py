"""What a node believes about its radio links. Shared by every protocol."""
