"""Write whole outputs or none, and never over a file that is someone else's or has changed since."""

from scoremodels.files.ownership import check_file, check_folder
from scoremodels.files.spreadsheet import undo_defusing, write_csv
from scoremodels.files.staging import locked_folder, staged_file, staged_folder, staged_table

__all__ = [
    "check_file",
    "check_folder",
    "locked_folder",
    "staged_file",
    "staged_folder",
    "staged_table",
    "undo_defusing",
    "write_csv",
]
