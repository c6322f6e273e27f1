"""Methods that classify by distance to class means, and align those across the domains."""
