"""One decode of the sound, what is measured in it, and the checks of `film.audio`."""
