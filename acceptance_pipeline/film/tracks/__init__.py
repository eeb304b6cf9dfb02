"""Animation values that a renderer sampled, and the checks of `film.tracks`."""
