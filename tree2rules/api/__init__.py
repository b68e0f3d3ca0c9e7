"""The public objects. They only wire the rest together, and import it late so that start-up stays quick."""
