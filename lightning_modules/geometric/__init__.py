"""Geometric transfer: each domain is a subspace, a point on the Grassmann manifold."""
