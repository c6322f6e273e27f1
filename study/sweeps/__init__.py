"""The layer study on a user's own model and images, ending in a recommendation."""
