"""All SQL: a run, the record of a folder of maps, and their migrations."""
