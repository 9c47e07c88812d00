"""Reading and writing posts, splits, audits and the bundled samples."""
