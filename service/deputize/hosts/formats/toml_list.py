"""TOML whose servers are a list of tables, each with a `name`. It is read and edited as if keyed by name."""

from functools import cached_property
from typing import Any, Self

from deputize.hosts.formats.document import KeyPath, Splice
from deputize.hosts.formats.toml_document import TomlDocument, inline_value
from deputize.hosts.formats.toml_layout import Item, Kind, read_elements, read_layout, read_members


class TomlListDocument(TomlDocument):
    def __init__(self, text: str, container: str) -> None:
        super().__init__(text)
        self._container, self._names = container, list[str]()
        if container not in self.data:
            return
        tables = self.data[container]
        if not isinstance(tables, list) or not all(map(_is_named, tables)):
            raise self.error_at((container,), f"`{container}` must be a list of tables, each with a name")
        names = [table["name"] for table in tables]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise self.error_at((container,), f"`{container}` has two servers named {twice}")
        self._names = names
        self.data[container] = {table.pop("name"): table for table in tables}

    def _parse(self, text: str) -> Self:
        return type(self)(text, self._container)

    @cached_property
    def _items(self) -> list[Item]:
        if not self._names:
            return read_layout(self.text)
        items, names, table = list[Item](), iter(self._names), KeyPath()
        for item in read_layout(self.text):
            if item.path[0] != self._container:
                items.append(item)
            elif item.path == (self._container,) and item.kind is Kind.PAIR:
                items += [item, *self._inline_tables(item)]
            else:
                table = (self._container, next(names)) if len(item.path) == 1 else table
                items.append(item._replace(path=table + item.path[1:], table_depth=item.table_depth + 1))
        return items

    def _inline_tables(self, array: Item) -> list[Item]:
        items, comma = list[Item](), None
        for name, each in zip(self._names, read_elements(self.text, array.value_start), strict=True):
            path = (self._container, name)
            items.append(
                Item(Kind.MEMBER, path, each.start, each.end, each.start, 1, comma, each.comma_after)
            )
            items += read_members(self.text, path, each.start)
            comma = each.comma_after
        return items

    def _insertion(self, path: KeyPath, value: Any) -> Splice:
        if path[0] != self._container:
            return super()._insertion(path, value)
        if len(path) > 2:  # A header cannot name one table of a list.
            return self._pair_insertion(path, value) or super()._insertion(path, value)
        table = {"name": path[1], **value}
        if array := next((item for item in self._items if item.path == path[:1]), None):
            at = array.value_start + 1
            return Splice(at, at, inline_value(table) + (", " if self._names else ""))
        return self._table_insertion(f"[[{self._container}]]", table)


def _is_named(table: Any) -> bool:
    return isinstance(table, dict) and isinstance(table.get("name"), str)
