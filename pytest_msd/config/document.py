"""The bytes of a YAML file as dicts, lists and text, and the line on which each key stands.

This works from the parser's events. PyYAML's own loaders guess types, keep the last of two equal
keys, and put no bound on nesting or on what aliases expand to.
"""

import re
import reprlib
from functools import cached_property
from typing import Any

import yaml

from pytest_msd.cases.kinds import MOST_VALUES, MappingKey, Null, Step, dotted, quote_value
from pytest_msd.errors import InputError
from pytest_msd.tables.decoding import decode_text

MOST_BYTES = 5_000_000
MOST_DEPTH = 20
# A long text counts as several values, since it costs as much to check.
_CHARACTERS_PER_VALUE = 50

# PyYAML has its fast parser only where it was built with libyaml.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("~", "null", "Null", "NULL"))
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq"))}
_KEYS_OF_SELECTIONS = ("where", "calibration")
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")

_Lines = dict[tuple[int, Step], int]
"""The line of each key or item, by the id() of its mapping or list and its step there.

An alias puts one mapping at several paths, and its lines are the same at all of them.
"""


class Document:
    """One YAML file.

    Args:
        data: Its bytes.
        name: What messages call it.

    Attributes:
        content: Its dicts, lists and text.

    Raises:
        InputError: If it is not valid YAML, or is too large.
    """

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        if len(data) > MOST_BYTES:
            raise InputError(
                f"{name}: the file is over the limit of {MOST_BYTES // 10**6} MB. "
                "Split its cases among several folders, each with its own msd.yaml."
            )
        try:
            text = decode_text(data, name)
        except InputError:
            # Its advice is to state an 'encoding', which only a source can.
            raise InputError(f"{name}:1: this is not a text file. Save it as UTF-8.") from None
        # YAML that is copied from a web page often has no-break spaces for its plain ones.
        self._text = text.replace("\N{NO-BREAK SPACE}", " ")
        self.content = _EventReader(self._text, name, lines=None).read_document()

    def place(self, *path: Step) -> str:
        """Return 'msd.yaml:14: cases.soy.keys', for as much of the path as was written."""
        value, lines = self._content_with_lines
        line = 1
        written = []
        for step in path:
            if not _has_step(value, step):
                break
            line = lines[id(value), step]
            value = value[step]
            written.append(step)
        return _format_place(self.name, line, written)

    @cached_property
    def _content_with_lines(self) -> tuple[Any, _Lines]:
        # Only a message needs the lines, so the file is read again for them when one does.
        lines: _Lines = {}
        content = _EventReader(self._text, self.name, lines).read_document()
        return content, lines


def count_values(value: Any) -> int:
    """Count the values in a part of a document, as the limit of MOST_VALUES counts them."""
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_PER_VALUE
    parts = [*value.keys(), *value.values()] if isinstance(value, dict) else value
    return 1 + sum(count_values(part) for part in parts)


def _has_step(value: Any, step: Step) -> bool:
    if isinstance(value, list):
        return step in range(len(value))
    return isinstance(value, dict) and step in value


def _format_place(name: str, line: int, path: list[Step]) -> str:
    return f"{name}:{line}: {dotted(path)}" if path else f"{name}:{line}"


class _EventReader:
    """One pass over a file's events. Given a dict for `lines`, it notes them there."""

    def __init__(self, text: str, name: str, lines: _Lines | None) -> None:
        self._text = text
        self._name = name
        self._lines = lines
        self._parser: Any = None
        self._path: list[Step] = []
        self._value_count = 0
        # The value of each anchor, and how many values an alias to it adds.
        self._anchors: dict[str, tuple[Any, int]] = {}

    def read_document(self) -> Any:
        """Return the content of the only document that has any, or '' if none does."""
        try:
            self._parser = _LOADER(self._text)
            self._parser.get_event()  # The start of the stream.
            content = ""
            while self._parser.check_event(yaml.DocumentStartEvent):
                start = self._parser.get_event()
                value = self._read_value(self._parser.get_event())
                if value and content:
                    raise self._make_error(
                        start, "a second document starts here. Remove the '---'."
                    )
                content = content or value
                self._parser.get_event()  # The end of the document.
        except yaml.MarkedYAMLError as error:
            raise self._explain_syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            position = self._text.find(chr(error.character))
            line = self._text.count("\n", 0, position) + 1
            raise InputError(
                f"{self._name}:{line}: YAML cannot hold the character U+{error.character:04X}. "
                "Remove it, or save the file as UTF-8 text."
            ) from None
        return content

    def _read_value(self, event: Any, depth: int = 0) -> Any:
        """Read the value that starts with an event, inside `depth` lists and mappings."""
        if isinstance(event, yaml.AliasEvent):
            return self._read_alias(event)
        if event.tag not in _TAGS:
            raise self._make_error(
                event, "tags are not read. If '!' starts a value, quote the value."
            )
        count_before = self._value_count
        self._value_count += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            self._value_count += len(value) // _CHARACTERS_PER_VALUE
            if value in _NULLS and not _is_quoted(event):
                value = Null(value)
        elif depth == MOST_DEPTH:
            raise self._make_error(event, f"this nests over {MOST_DEPTH} deep. Check the brackets.")
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._read_mapping(depth + 1)
        else:
            value = self._read_list(depth + 1)
        if self._value_count > MOST_VALUES:
            raise self._explain_too_many_values(event)
        if event.anchor:
            self._anchors[event.anchor] = value, self._value_count - count_before
        return value

    def _read_alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._make_error(
                event,
                f"no anchor &{event.anchor} ends before this line. Define it further up or, if "
                "'*' starts a value, quote the value.",
            )
        value, count = self._anchors[event.anchor]
        self._value_count += count
        if self._value_count > MOST_VALUES:
            raise self._explain_too_many_values(event)
        return value

    def _read_list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while True:
            event = self._parser.get_event()
            if isinstance(event, yaml.SequenceEndEvent):
                return items
            if self._lines is not None:
                self._lines[id(items), len(items)] = _find_line(event)
            self._path.append(len(items))
            items.append(self._read_value(event, depth))
            self._path.pop()

    def _read_mapping(self, depth: int) -> dict[str, Any]:
        items: dict[str, Any] = {}
        to_merge: list[dict[str, Any]] = []
        while True:
            event = self._parser.get_event()
            if isinstance(event, yaml.MappingEndEvent):
                break
            key = self._read_value(event, depth)
            if not isinstance(key, str):
                key = self._make_mapping_key(event, key)
            self._path.append(key)
            if key in items:
                raise self._make_error(
                    event, f"{quote_value(key)} is given twice. Remove or rename one."
                )
            value = self._read_value(self._parser.get_event(), depth)
            if key == "<<" and not _is_quoted(event):
                to_merge += self._list_merged_mappings(event, value)
            else:
                items[key] = value
                if self._lines is not None:
                    self._lines[id(items), key] = _find_line(event)
            self._path.pop()
        # A mapping's own keys win over merged ones, wherever the `<<` stands.
        for other in to_merge:
            self._merge_into(items, other)
        return items

    def _list_merged_mappings(self, event: Any, value: Any) -> list[dict[str, Any]]:
        mappings = value if isinstance(value, list) else [value]
        if not all(isinstance(mapping, dict) for mapping in mappings):
            raise self._make_error(event, "only a mapping can be merged. Write `<<: *name`.")
        return mappings

    def _merge_into(self, items: dict[str, Any], other: dict[str, Any]) -> None:
        for key, value in other.items():
            if key not in items:
                items[key] = value
                if self._lines is not None:
                    self._lines[id(items), key] = self._lines[id(other), key]

    def _make_mapping_key(self, event: Any, value: Any) -> MappingKey:
        """Return a key such as {bin: age, edges: [20]}, which only a selection may have."""
        is_in_selection = bool(self._path) and self._path[-1] in _KEYS_OF_SELECTIONS
        if not (is_in_selection and isinstance(value, dict)):
            raise self._make_error(event, "a key is in brackets. If they are part of it, quote it.")
        key = MappingKey(reprlib.repr(value))
        key.mapping = value
        return key

    def _explain_too_many_values(self, event: Any) -> InputError:
        return self._make_error(
            event,
            f"with its aliases expanded, the file passes the limit of {MOST_VALUES:,} values. "
            "Repeat less, or split its cases among several folders.",
        )

    def _make_error(self, event: Any, text: str) -> InputError:
        return InputError(f"{_format_place(self._name, _find_line(event), self._path)}: {text}")

    def _explain_syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark
        # An open bracket or quote, or a key with no colon, is only noticed on a later line.
        if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
            mark = error.context_mark
        lines = _LINE_BREAK.split(self._text.rstrip())
        index = column = 0
        if mark:
            # A fault that is noticed at the end of the file is marked after its last line.
            index = min(mark.line, len(lines) - 1)
            column = mark.column
        line = lines[index]
        advice = _advise_on_syntax(line, column, f"{error.context} {error.problem}")
        place = _format_place(self._name, index + 1, self._path)
        return InputError(f"{place}: {quote_value(line.strip())} is not valid YAML. {advice}")


def _find_line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _is_quoted(event: Any) -> bool:
    # An alias has no style.
    return bool(getattr(event, "style", None))


def _advise_on_syntax(line: str, column: int, problem: str) -> str:
    """Say how to mend a line, from the column at which PyYAML stopped and its words for why."""
    character = line[column : column + 1]
    indent = line[: len(line) - len(line.lstrip())]
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "Resolve the merge conflict."
    if line.startswith("```"):
        return "Remove this line, which is Markdown."
    if indent.strip(" ") or character == "\t":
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
    starts_with_symbol = re.search(r"(^\s*|[-:]\s+)[-{\[*%@`&!?|>,]", line)
    has_second_colon = re.search(": .*: ", line)
    if column > len(indent) and (starts_with_symbol or has_second_colon):
        return "If a value starts with one of { [ * % - @ & ! ? , or holds ': ', quote the value."
    if character in ("*", "%", "@", "`"):
        return f"If {character} starts a name, quote the name."
    return "Check its indentation, and that it and the line above have ': ' after their keys."
