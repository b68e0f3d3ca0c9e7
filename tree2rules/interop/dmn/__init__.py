"""DMN models to rules."""
