#!/usr/bin/env python3
"""Turns the schema into docs/settings.md.

cargo run --release -- schema | tools/settings_reference.py > docs/settings.md
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

OPENING = """# Settings

Every key of a [scenario](scenarios.md), by its dotted path. `NAME` stands for a name of your own,
and `N` for the number of an item. A time, size, rate or share takes [units](scenarios.md#units);
one that is *drawn* may be a [distribution](scenarios.md#distributions). [The timeline](timeline.md)
explains moments and nodes, and which settings can change or follow a CSV file.
A choice with keys of its own is written `choice` or `{choice: {key: value}}`.

This page is generated: `chainsim schema | tools/settings_reference.py > docs/settings.md`.
"""
# Definitions that other pages explain, and what to call them.
WORDS = {
    "Amount": "number",
    "Bandwidth": "bandwidth",
    "Bytes": "size",
    "Duration": "time",
    "File": "file",
    "Fraction": "share",
    "HashRate": "hash rate",
    "Hashes": "hashes",
    "Moment": "moment",
    "Rate": "rate",
    "Selector": "nodes",
    "Trigger": "moment",
}
TYPES = {
    "integer": "whole number",
    "number": "number",
    "boolean": "true or false",
    "string": "text",
}
GENERIC = ("The short form.", "The long form.", "A setting that is written either", "A choice with")


class Reference:
    def __init__(self, schema: Schema) -> None:
        self.definitions: dict[str, Schema] = schema["$defs"]
        # Where each map of keys was first listed.
        self.listed: dict[str, str] = {}

    def forms(self, schema: Schema) -> Iterator[Schema]:
        """The alternatives, without the wrapping around them."""
        name = schema.get("$ref", "").removeprefix("#/$defs/")
        plain = name.removesuffix("OrDistribution")
        if plain in WORDS:
            yield {"word": WORDS[plain] + ", drawn" * (plain != name)}
        elif name and name not in ("Variable", "SeriesFile"):
            yield from self.forms(self.definitions[name])
        elif alternatives := schema.get("anyOf", schema.get("oneOf")):
            for alternative in alternatives:
                yield from self.forms(alternative)
        elif not name:
            yield schema

    def meaning(self, schema: Schema) -> str:
        text = " ".join(schema.get("description", "").split())
        if text and not text.startswith(GENERIC):
            return text
        name = schema.get("$ref", "").removeprefix("#/$defs/")
        inner = [self.definitions[name]] if name and name not in WORDS else schema.get("anyOf", [])
        return next(filter(None, map(self.meaning, inner)), "")

    def values(self, form: Schema) -> list[str]:
        if "word" in form:
            return [form["word"]]
        if choices := [form["const"]] if "const" in form else form.get("enum"):
            return [f"`{choice}`" for choice in choices if choice is not None]
        types = form.get("type", [])
        if "array" in types:
            return ["list"]
        return [word for name, word in TYPES.items() if name in types]

    def rows(self, path: str, schema: Schema, fallback: str = "") -> Iterator[list[str]]:
        forms = list(self.forms(schema))
        values = [value for form in forms for value in self.values(form)]
        below: list[list[str]] = []
        for form in forms:
            if keys := form.get("properties"):
                first = self.listed.setdefault(json.dumps(keys), path)
                if first != path and len(keys) > 2:
                    values.append(f"keys as in `{first}`")
                    continue
                about = form.get("description", "") if len(keys) == 1 else ""
                for key, inner in keys.items():
                    below += self.rows(f"{path}.{key}", inner, about)
            for keyword, step in [("additionalProperties", "NAME"), ("items", "N")]:
                if isinstance(inner := form.get(keyword), dict):
                    below += list(self.rows(f"{path}.{step}", inner))[1:]
        default = schema.get("anyOf", [schema])[0].get("default", schema.get("default"))
        is_plain = default is not None and not isinstance(default, dict | list)
        shown = json.dumps(default).strip('"') if is_plain else ""
        meaning = self.meaning(schema) or " ".join(fallback.split())
        if values or meaning or path.endswith(("NAME", ".N")):
            yield [f"`{path}`", ", ".join(dict.fromkeys(values)), shown, meaning]
        yield from below

    def table(self, title: str, sections: dict[str, Schema]) -> str:
        rows = [row for key, schema in sections.items() for row in self.rows(key, schema)]
        lines = [f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in rows]
        head = f"\n## {title}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n"
        return head + "".join(f"{line}\n" for line in dict.fromkeys(lines))


def page(schema: Schema) -> str:
    reference, families = Reference(schema), [form["properties"] for form in schema["anyOf"]]
    common = {
        key: section
        for key, section in families[0].items()
        if all(family.get(key) == section for family in families)
    }
    text = OPENING + reference.table("Every family", common)
    for family in families:
        name = next(reference.forms(family["protocol"]))["const"]
        text += reference.table(f"`{name}`", {k: v for k, v in family.items() if k not in common})
    return text


if __name__ == "__main__":
    sys.stdout.write(page(json.load(sys.stdin)))
