"""What is particular to the medication-intake corpus: its class codes, and its marks for failed downloads."""

from smm4h.base.errors import UserError
from smm4h.data.labels import label_key
from smm4h.data.notes import Notes

# The codes apply only to a column of this name, so a file of ordinary labels is never recoded.
INTAKE_COLUMN = "intake_class"
POSSIBLE = "2"
CODES = {"1": "1", "3": "0", POSSIBLE: "", "": ""}
FAILED_DOWNLOADS = {"", "not available", "this tweet has been removed or is not available"}
FAILED = "left out as a failed download"


def failed_download(text: str) -> bool:
    """Tell whether a download script wrote this in place of a post."""
    return text.strip().rstrip(".").lower() in FAILED_DOWNLOADS


def intake_labels(codes: list[str], texts: list[str], lines: list[int], notes: Notes) -> tuple[list[str], list[int]]:
    """Return 1 for definite intake and 0 for none, and the rows that are neither possible intake nor missing."""
    labels, usable = [], []
    for row, (code, text, line) in enumerate(zip(map(label_key, codes), texts, lines, strict=True)):
        if code not in CODES:
            raise UserError(
                f"{notes.at(line)}: the class is not 1, 2 or 3, as it is in the intake corpus. "
                "If this is another kind of file, name its columns, as in --set columns=id,user,label,text."
            )
        labels.append(CODES[code])
        if failed_download(text):
            notes.count(FAILED, line)
        elif code == POSSIBLE:
            notes.count("left out as possible intake, class 2", line)
        else:
            usable.append(row)
    return labels, usable
