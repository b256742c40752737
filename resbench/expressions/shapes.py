"""What is known of a value before any call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from resbench.version import SINCE_0_2


@dataclass(frozen=True, eq=False)
class Shape:
    """What is known of a value. The default knows nothing, and allows anything.

    A record may hold itself: make it with a dict as `fields`, and then add the field to that dict.
    """

    fields: Mapping[str, Shape] | None = None
    refused: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # field: what is wrong, and the fix
    sealed: bool = False  # only its fields can be read, each by name
    any_case: bool = False
    values: Callable[[], Collection[Any]] | None = None  # every value that it takes
    open_ended: bool = False  # a literal of the right type need not be among `values`
    typos_only: bool = False  # …unless it nearly is
    has_gaps: Callable[[], bool] = lambda: False  # it is sometimes null or absent
    items: Shape | None = None  # of each item of a list; with `fields`, of one whose key is computed
    nullable: bool = False  # though sealed, it may be tested for null, or given a name in a template
    is_open_answer: bool = False  # it is any text that a model may write, so no literal can be checked against it
    holds_mappings: bool = False  # it is sometimes a list with a mapping in it
    origin: str = ""  # the field of the study's data that it is, such as `scenario.items[].text`
    since: str | None = None  # the version that began to know this, and so to refuse a slip in it

    @staticmethod
    def one_of(values: Collection[Any]) -> Shape:
        """A value that is always one of these."""
        return Shape(values=lambda: values)

    @staticmethod
    def list_of(item: Shape) -> Shape:
        """A list whose items have this shape."""
        return Shape(items=item)


ANYTHING = Shape()
NUMBER = Shape(values=lambda: (0,), open_ended=True)
TEXT = Shape(values=lambda: ("",), open_ended=True)
OPEN_ANSWER = Shape(values=TEXT.values, open_ended=True, is_open_answer=True)


def shape_of_rows(rows: Collection[Mapping[str, Any]], origin: str, any_case: bool = False, **options: Any) -> Shape:
    """The shape that these mappings share. `options` go to the shape of each field."""
    return Shape(_Fields(rows, origin, options), any_case=any_case, origin=origin, since=options.get("since"))


def shape_of_values(found: Callable[[], Iterable[Any]], origin: str, **options: Any) -> Shape:
    """The shape of a field of the study's data, from the values that it takes. None stands for a gap."""

    @cache
    def distinct() -> set[Any]:
        try:
            return set(found()) - {None}
        except TypeError:  # lists or mappings
            return set()

    inner = {**options, "since": options.get("since") or SINCE_0_2}
    kinds = set(map(type, found())) - {type(None)}
    if kinds and all(issubclass(kind, dict) for kind in kinds):
        mappings = [value for value in found() if value is not None]
        entries = None
        if all(isinstance(each, dict) for mapping in mappings for each in mapping.values()):
            entries = shape_of_values(
                lambda: (each for mapping in mappings for each in mapping.values()), f"{origin}[]", **inner
            )
        return Shape(_Fields(mappings, origin, inner), items=entries, origin=origin, since=inner["since"])
    if list in kinds and kinds != {list}:
        lists = (value for value in found() if isinstance(value, list))
        return Shape(holds_mappings=any(isinstance(item, dict) for items in lists for item in items), origin=origin)
    if kinds == {list}:
        items = shape_of_values(lambda: (item for value in found() for item in value or ()), f"{origin}[]", **inner)
        holds_mappings = any(isinstance(item, dict) for value in found() for item in value or ())
        return Shape(items=items, holds_mappings=holds_mappings, origin=origin, since=inner["since"])
    return Shape(values=distinct, has_gaps=lambda: any(value is None for value in found()), origin=origin, **options)


class _Fields(Mapping[str, Shape]):
    """The shapes of the fields of many rows, each worked out only if it is read."""

    def __init__(self, rows: Collection[Mapping[str, Any]], origin: str, options: Mapping[str, Any]) -> None:
        self._rows = rows
        self._origin = origin
        self._options = options
        self._shapes: dict[str, Shape] = {}

    @cached_property
    def _names(self) -> dict[str, None]:
        layouts = dict.fromkeys(map(tuple, self._rows))
        return dict.fromkeys(name for layout in layouts for name in layout)

    def __getitem__(self, name: str) -> Shape:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._shapes:
            column = [row.get(name) for row in self._rows]
            self._shapes[name] = shape_of_values(lambda: column, f"{self._origin}.{name}", **self._options)
        return self._shapes[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
