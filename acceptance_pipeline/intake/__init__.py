"""From a producer's files to a verified snapshot whose dependencies are all inside it."""
