"""`smm4h compress`: the students, their export and the cascade."""
