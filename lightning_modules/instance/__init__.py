"""Instance-based transfer: weigh each source row by how much it helps the target."""
