"""One decode of the picture, what is measured in it, and the checks of `film.picture`."""
