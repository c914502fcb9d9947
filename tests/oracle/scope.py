"""What a part of a random query can name.

A column's name tells its type (i1, t2), so that USING and NATURAL work between any two relations.
"""

from dataclasses import dataclass, replace

from features import enabled

INT, FLOAT, TEXT, BOOL = "int", "float8", "text", "boolean"
# Few, so that rows meet. The floats add exactly in any order, and one text is too long to be held inline.
VALUES = {
    INT: ["0", "1", "1", "2", "1", "2", "3", "-1"],
    FLOAT: ["0", "1", "0.5", "2.25", "-1.5"],
    TEXT: ["'a'", "'a'", "'b'", "'B'", "'ab'", "''", "'more-than-fifteen-bytes'"],
    BOOL: ["true", "false"],
}


def column_names(types):
    return [f"{kind[0]}{types[: index + 1].count(kind)}" for index, kind in enumerate(types)]


@dataclass(frozen=True)
class Column:
    sql: str
    type: str
    plain: bool = True  # A subquery can name it, which is not so of an aggregate or a computed group key.


@dataclass(frozen=True)
class Relation:
    """A name, or a query."""

    sql: str
    types: tuple
    degree: int = 1  # Its size is at most about that of a table to this power.

    @property
    def names(self):
        return column_names(self.types)

    def columns(self, alias):
        return tuple(Column(f"{alias}.{name}", kind) for name, kind in zip(self.names, self.types, strict=True))


@dataclass(frozen=True)
class Scope:
    relations: tuple
    depth: int  # How many more queries may be nested.
    own: tuple = ()
    parent: tuple = ()
    ancestors: tuple = ()

    def over(self, columns):
        return replace(self, own=tuple(columns))

    def flat(self):
        """For an expression without subqueries."""
        return replace(self, depth=0)

    def alone(self):
        return replace(self, parent=(), ancestors=())

    def derived(self):
        """For a query in FROM or WITH."""
        return replace(self, depth=self.depth - 1, own=())

    def correlated(self):
        """For a query in an expression, or after LATERAL."""
        if not enabled("correlation"):
            return self.derived()
        parent = tuple(column for column in self.own if column.plain)
        ancestors = self.parent + self.ancestors if enabled("deep_correlation") else ()
        return Scope(self.relations, self.depth - 1, (), parent, ancestors)
