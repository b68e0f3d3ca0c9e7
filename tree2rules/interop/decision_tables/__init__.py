"""Decision tables in CSV and workbooks to rules."""
