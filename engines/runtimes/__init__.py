"""What runs the network, and the choice among them."""
