"""Mapping-based transfer: move the domains together, then classify."""
