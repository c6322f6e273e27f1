"""How a model learns. Nothing here imports `study`, reads a file or knows a path."""
