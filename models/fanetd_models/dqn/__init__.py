"""Deep Q-learning where the actions are candidates, and one network values each of them."""
