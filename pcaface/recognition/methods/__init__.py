"""The recognition methods, and the public classes that choose among them."""
