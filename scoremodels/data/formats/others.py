"""Formats that are not read, so that a message can name them."""

import re
from pathlib import Path

from scoremodels.errors import InputError

_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": "an old or a protected Excel file",
    rb"PK.{28}mimetypeapplication/vnd.oasis": "an OpenDocument file",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|RD[AX]\d\n": "a compressed file, or one of R's",
    rb"\x89HDF|\x93NUMPY|\x80[\x02-\x05]|ARROW1|MATLAB \d": "an HDF5, NumPy, pickle, Feather or MATLAB file",
    rb"SQLite format": "an SQLite database",
    rb"%PDF": "a PDF file",
    rb"\$FL[23]|<stata_dta>": "an SPSS or Stata file without the suffix .sav or .dta",
    rb"(%[^\n]*\n|\s)*@(?i:relation)": "an ARFF file",
    rb"\s*<(?i:\?xml|!doctype|html|table)": "an HTML or XML file",
    rb"\s*\[\s*[{\[]": "a JSON array, not JSON Lines",
}


def refuse_other_formats(path: Path, start: bytes) -> None:
    for signature, name in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{path.name} is {name}. Save it as .xlsx or CSV.")
