"""Methods that learn features which a discriminator cannot place in either domain."""
