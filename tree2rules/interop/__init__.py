"""Trees and tables from elsewhere: nested dicts, scikit-learn and Spark."""
