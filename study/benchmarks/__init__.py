"""The published protocols of the transfer methods."""
