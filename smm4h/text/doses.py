"""What a dose looks like, for the patterns that must leave one alone."""

# Matches the unit only: "mg" of "50mg" or "50 MG".
UNIT = (
    r"(?i:(?:[mµμun]?g|mcg|kg|gm|(?:milli|micro)?gram(?:me)?|[md]?l|cc|oz|iu|u|unit|meq|mmol|cfu|ppm"
    r"|tab|tablet|cap|capsule|pill|puff|drop|dose|tsp|tbsp)s?(?![^\W\dx])|%)"
)
# What can follow the slash in "5mg/ml" or "10 units/day".
PER = rf"(?:{UNIT}|(?i:d|day|h|hr|hour|min|wk|week|meal)s?\b)"
