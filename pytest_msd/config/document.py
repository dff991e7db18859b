"""The bytes of a YAML file as dicts, lists and text, and the line on which each key stands.

This works from the parser's events. PyYAML's own loaders guess types, keep the last of two equal
keys, and put no bound on nesting or on what aliases expand to.
"""

import re
import reprlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import yaml
from charset_normalizer import from_bytes

from pytest_msd.cases.kinds import MOST_VALUES, MappingKey, Null, Step, dotted, quote_value
from pytest_msd.errors import InputError

MOST_BYTES = 5_000_000
MOST_DEPTH = 20
# A long text counts as several values, since it costs as much to check.
_CHARACTERS_A_VALUE = 50

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("~", "null", "Null", "NULL"))
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq"))}
_Lines = dict[tuple[int, Step], int]


class Document:
    """One YAML file."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        if len(data) > MOST_BYTES:
            raise InputError(
                f"{name}: the file is over the limit of {MOST_BYTES // 10**6} MB. "
                "Split its cases among several folders, each with its own msd.yaml."
            )
        # The first encoding that fits must win: given more than a byte to judge by, the library
        # takes some UTF-8 for Windows-1252. Nor is a source's `encoding` key about this file.
        decoded = from_bytes(
            data,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            steps=1,
            chunk_size=1,
            preemptive_behaviour=False,
        ).best()
        if decoded is None:
            raise InputError(f"{name}:1: this is not a text file. Save it as UTF-8.")
        # YAML that is copied from a web page often has no-break spaces for its plain ones.
        self._text = str(decoded).replace("\N{NO-BREAK SPACE}", " ")
        self.content = _Reader(self._text, name, None).document()

    def place(self, *path: Step) -> str:
        """Return 'msd.yaml:14: cases.soy.keys', for as much of the path as was written."""
        value, lines = self._with_lines
        line, written = 1, []
        for step in path:
            if not _holds(value, step):
                break
            line, value = lines[id(value), step], value[step]
            written.append(step)
        return _place(self.name, line, written)

    @cached_property
    def _with_lines(self) -> tuple[Any, _Lines]:
        lines: _Lines = {}
        return _Reader(self._text, self.name, lines).document(), lines


def weight(value: Any) -> int:
    """Count the values in a part of a document, as its limit counts them."""
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_A_VALUE
    return 1 + sum(map(weight, [*value, *value.values()] if isinstance(value, dict) else value))


def _holds(value: Any, step: Step) -> bool:
    if isinstance(value, list):
        return step in range(len(value))
    return isinstance(value, dict) and step in value


def _place(name: str, line: int, path: list[Step]) -> str:
    return f"{name}:{line}: {dotted(path)}" if path else f"{name}:{line}"


class _Reader:
    """One pass over a file's events. It notes the lines only if it is given somewhere to."""

    def __init__(self, text: str, name: str, lines: _Lines | None) -> None:
        self.text, self.name, self.lines = text, name, lines
        self.next: Callable[[], Any]
        self.path: list[Step] = []
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        try:
            self.next = _LOADER(self.text).get_event
            self.next()
            content = ""
            while type(start := self.next()) is yaml.DocumentStartEvent:
                if (found := self._value(self.next(), 0)) and content:
                    raise self._error(start, "a second document starts here. Remove the '---'.")
                content = content or found
                self.next()
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = self.text.count("\n", 0, self.text.find(chr(error.character))) + 1
            raise InputError(
                f"{self.name}:{line}: YAML cannot hold the character U+{error.character:04X}. "
                "Remove it, or save the file as UTF-8 text."
            ) from None
        return content

    def _value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self.values
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if event.tag not in _TAGS:
            raise self._error(event, "tags are not read. If '!' starts a value, quote the value.")
        self.values += 1
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value
            self.values += len(value) // _CHARACTERS_A_VALUE
            if value in _NULLS and not event.style:
                value = Null(value)
        elif depth == MOST_DEPTH:
            raise self._error(event, f"this nests over {MOST_DEPTH} deep. Check the brackets.")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._list(depth + 1)
        if self.values > MOST_VALUES:
            raise self._too_many(event)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self._error(
                event,
                f"no anchor &{event.anchor} ends before this line. Define it further up or, if "
                "'*' starts a value, quote the value.",
            )
        value, size = self.anchors[event.anchor]
        self.values += size
        if self.values > MOST_VALUES:
            raise self._too_many(event)
        return value

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := self.next()) is not yaml.SequenceEndEvent:
            if self.lines is not None:
                self.lines[id(items), len(items)] = event.start_mark.line + 1
            self.path.append(len(items))
            items.append(self._value(event, depth))
            self.path.pop()
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        items: dict[str, Any] = {}
        merged: list[dict[str, Any]] = []
        while type(event := self.next()) is not yaml.MappingEndEvent:
            if not isinstance(key := self._value(event, depth), str):
                key = self._mapping_key(event, key)
            self.path.append(key)
            if key in items:
                raise self._error(
                    event, f"{quote_value(key)} is given twice. Remove or rename one."
                )
            value = self._value(self.next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                others = value if isinstance(value, list) else [value]
                if not all(isinstance(other, dict) for other in others):
                    raise self._error(event, "only a mapping can be merged. Write `<<: *name`.")
                merged += others
            else:
                items[key] = value
                if self.lines is not None:
                    self.lines[id(items), key] = event.start_mark.line + 1
            self.path.pop()
        for other in merged:
            for key in [key for key in other if key not in items]:
                items[key] = other[key]
                if self.lines is not None:
                    self.lines[id(items), key] = self.lines[id(other), key]
        return items

    def _mapping_key(self, event: Any, value: Any) -> MappingKey:
        if not isinstance(value, dict) or not {"where", "calibration"} & set(self.path[-1:]):
            raise self._error(event, "a key is in brackets. If they are part of it, quote it.")
        key = MappingKey(reprlib.repr(value))
        key.mapping = value
        return key

    def _too_many(self, event: Any) -> InputError:
        return self._error(
            event,
            f"with its aliases expanded, the file passes the limit of {MOST_VALUES:,} values. "
            "Repeat less, or split its cases among several folders.",
        )

    def _error(self, event: Any, text: str) -> InputError:
        return InputError(f"{_place(self.name, event.start_mark.line + 1, self.path)}: {text}")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark
        # An open bracket or quote, or a key with no colon, is only noticed on a later line.
        if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
            mark = error.context_mark
        lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", self.text.rstrip())
        number, column = (min(mark.line, len(lines) - 1), mark.column) if mark else (0, 0)
        line = lines[number]
        advice = _advice(line, column, f"{error.context} {error.problem}")
        place = _place(self.name, number + 1, self.path)
        return InputError(f"{place}: {quote_value(line.strip())} is not valid YAML. {advice}")


def _advice(line: str, column: int, problem: str) -> str:
    indent = line[: len(line) - len(line.lstrip())]
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "Resolve the merge conflict."
    if line.startswith("```"):
        return "Remove this line, which is Markdown."
    if indent.strip(" ") or line[column : column + 1] == "\t":
        return "Use plain spaces here, not tabs or other blanks."
    if re.search("escape|hex", problem):
        return "In double quotes a backslash is special. Use / in paths, or single quotes."
    if "quoted" in problem:
        return "Close the quote."
    if "simple key" in problem:
        return "Put a colon and a space after the key."
    if "flow" in problem:
        return (
            "Check that its brackets close and its items have commas between them, and quote a "
            "value that holds { [ * % ? or a lone -."
        )
    if column > len(indent) and re.search(r"(^\s*|[-:]\s+)[-{\[*%@`&!?|>,]|: .*: ", line):
        return "If a value starts with one of { [ * % - @ & ! ? , or holds ': ', quote the value."
    if line[column : column + 1] in tuple("*%@`"):
        return f"If {line[column]} starts a name, quote the name."
    return "Check its indentation, and that it and the line above have ': ' after their keys."
