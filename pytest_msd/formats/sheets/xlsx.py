"""The markup of an .xlsx workbook: its date system, formulas with no result, and stray cells."""

import posixpath
import re
from functools import cache
from html import unescape
from xml.etree import ElementTree
from zipfile import ZipFile

from pytest_msd.formats.sheets.survey import (
    FEW_CELLS,
    BookSurvey,
    Place,
    SheetSurvey,
    close_gaps,
    limit_extent,
)
from pytest_msd.spelling import find_name
from pytest_msd.tables.files import File

WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_TRUE = ("1", "true")
_BYTES_PER_FILLED_CELL = 20
"""A cell with a value takes at least about this much markup."""
_ROW_NUMBER = re.compile(rb""" r=["']([0-9]{1,9})["']""")
_COLUMN_LETTERS = re.compile(rb""" r=["']([A-Z]{1,3})""")
_REFERENCE = re.compile(rb"""(?<=\sr=["'])([A-Z]{0,3})([0-9]{1,9})(?=["'])""")
_EMPTY_ELEMENT = re.compile(rb"<(?:\w+:)?(?:c|row)\s[^<>]*(?:/>|></(?:\w+:)?(?:c|row)>)")
_CELL_WITHOUT_REFERENCE = re.compile(rb"<(?:\w+:)?c(?![^<>]*\sr=)[\s>/]")
_FORMULA_WITHOUT_VALUE = re.compile(
    rb"<(?:\w+:)?c(?P<attributes>\s[^<>]*)>\s*"
    rb"<(?:\w+:)?f\b[^<>]*(?:/>|>(?P<formula>[^<]*)</(?:\w+:)?f>)\s*"
    rb"(?P<value><(?:\w+:)?v\s*(?:/>|>(?P<zero>0)?</(?:\w+:)?v>))?\s*</"
)
_HOLDS_TEXT = re.compile(rb"""\st=["']str["']""")


def survey_xlsx(archive: ZipFile, file: File) -> BookSurvey:
    """Look at the markup of the sheet that the options name, or else of all."""
    book = ElementTree.fromstring(archive.read(WORKBOOK))
    settings = {
        key: value
        for element in (*book.iterfind("{*}workbookPr"), *book.iterfind("{*}calcPr"))
        for key, value in element.items()
    }
    # Programs that calculate nothing ask Excel to do it when it opens the file.
    awaits_calculation = settings.get("fullCalcOnLoad") in _TRUE
    sheets = {}
    rewritten = {}
    members = _find_members(archive, book)
    wanted = file.options.sheet
    for name, member in members.items():
        if wanted is not None and name != find_name(wanted, list(members)):
            continue
        markup = archive.read(member)
        sheet = SheetSurvey(formulas=_find_formulas(markup, awaits_calculation))
        rows, columns = _measure_extent(markup)
        is_sparse = rows * columns > max(FEW_CELLS, 4 * len(markup) // _BYTES_PER_FILLED_CELL)
        if is_sparse and not _CELL_WITHOUT_REFERENCE.search(markup):
            sheet, rewritten[member] = _remove_gaps(sheet, markup, file, name)
        else:
            limit_extent(rows, columns, file, name)
        sheets[name] = sheet
    return BookSurvey(sheets, settings.get("date1904") in _TRUE, rewritten)


def _find_members(archive: ZipFile, book: ElementTree.Element) -> dict[str, str]:
    """Return the member of the archive that holds each sheet. Its number says nothing."""
    relations = ElementTree.fromstring(archive.read(_RELATIONS))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    members = {member.lower(): member for member in archive.namelist()}
    found = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        relation = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        path = posixpath.normpath(posixpath.join("/xl", targets.get(relation, ""))).lstrip("/")
        if path.lower() in members:
            found[sheet.get("name", "")] = members[path.lower()]
    return found


def _find_formulas(markup: bytes, awaits_calculation: bool) -> dict[Place, str]:
    """Return the formulas that have no result, which calamine reads as empty or as 0."""
    if not any(sign in markup for sign in (b"</f>", b"<f ", b":f>")):
        return {}
    formulas = {}
    for cell in _FORMULA_WITHOUT_VALUE.finditer(markup):
        is_empty_text = cell["value"] and _HOLDS_TEXT.search(cell["attributes"])
        may_be_result = cell["zero"] or is_empty_text
        reference = _REFERENCE.search(cell["attributes"])
        if reference and (awaits_calculation or not may_be_result):
            # A cell that shares another's formula does not repeat it.
            formula = unescape((cell["formula"] or b"...").decode(errors="replace"))
            formulas[int(reference[2]) - 1, _parse_letters(reference[1])] = f"={formula}"
    return formulas


def _measure_extent(markup: bytes) -> tuple[int, int]:
    """Return how many rows and columns a sheet reaches over. What it declares may be wrong."""
    rows = max(map(int, _ROW_NUMBER.findall(markup)), default=1)
    columns = max(map(_parse_letters, set(_COLUMN_LETTERS.findall(markup))), default=0) + 1
    return rows, columns


def _remove_gaps(
    sheet: SheetSurvey, markup: bytes, file: File, name: str
) -> tuple[SheetSurvey, bytes]:
    """Renumber a sheet's rows and cells, so that no long stretch of them is empty."""
    # The first pass takes the cells that have only a style, and the second their rows.
    markup = _EMPTY_ELEMENT.sub(b"", _EMPTY_ELEMENT.sub(b"", markup))
    references = _REFERENCE.findall(markup)
    rows, columns = close_gaps(
        {int(digits) - 1 for digits in {digits for _, digits in references}},
        {_parse_letters(letters) for letters, _ in references if letters},
        file,
        name,
    )
    new_digits = {row + 1: b"%d" % (position + 1) for position, row in enumerate(rows)}
    new_letters = {column: _spell_letters(position) for position, column in enumerate(columns)}

    def renumber(reference: re.Match[bytes]) -> bytes:
        letters = new_letters[_parse_letters(reference[1])] if reference[1] else b""
        return letters + new_digits[int(reference[2])]

    return sheet._replace(rows=rows, columns=columns), _REFERENCE.sub(renumber, markup)


@cache
def _parse_letters(letters: bytes) -> int:
    """Return 0 for A, and 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _spell_letters(column: int) -> bytes:
    """Return A for 0, and AA for 26."""
    earlier, last = divmod(column, 26)
    return (_spell_letters(earlier - 1) if earlier else b"") + bytes([ord("A") + last])
