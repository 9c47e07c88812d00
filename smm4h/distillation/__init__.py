"""`smm4h compress`: the student, its export and the screen in front of it."""
