"""What INPUT and OUTPUT lines say about a fact."""

from dataclasses import dataclass, field

from tree2rules.model.values import Categories, Kind, Value, ValueSet, compared, none_of, one_of, present

Comments = tuple[str, ...]
"""Lines of a rule file that start with #."""


@dataclass(frozen=True, slots=True)
class Input:
    """How one input is read.

    `values` are those that it should hold, and `also` pairs another spelling with its value. `missing_codes` stand
    for a missing value. In place of `values`, it may be meant to be an `integer`, and to lie from `low` to `high`.
    `question` is how to ask for it.
    """

    name: str
    kind: Kind
    values: tuple[Value, ...] | None = None
    also: tuple[tuple[Value, Value], ...] = ()
    default: Value | None = None
    required: bool = False
    missing_codes: tuple[Value, ...] = ()
    integer: bool = False
    low: Value | None = None
    high: Value | None = None
    question: str | None = None
    comments: Comments = field(default=(), compare=False)
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        # The text groups spellings by their value, so only one order of them could be read back.
        object.__setattr__(self, "also", tuple(sorted(self.also)))

    @property
    def may_be_missing(self) -> bool:
        """Whether a rule can find it missing."""
        return self.default is None and not self.required

    @property
    def is_closed(self) -> bool:
        """Whether rules see only the declared values, since DEFAULT or REQUIRED deals with any other."""
        return self.values is not None and not self.may_be_missing

    @property
    def has_range(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def changes_values(self) -> bool:
        """Whether a rule that decides can see another value than the one given."""
        return self.default is not None or bool(self.also or self.missing_codes)

    def knows(self, given: Value | None) -> bool:
        """Whether a given value is neither missing nor unknown."""
        return given in self.known and not self.is_fraction(given)

    def is_fraction(self, given: Value | None) -> bool:
        """Whether it is a number with a fraction, where a whole one belongs."""
        return self.integer and isinstance(given, float) and given % 1 > 0

    def read(self, given: Value | None) -> Value | None:
        """The value that rules see, for a given value of the right type."""
        if given is None or given in self.missing_codes:
            return self.default
        if self._expects(given):
            return given
        if_unknown = given if self.may_be_missing else self.default
        return dict(self.also).get(given, if_unknown)

    def _expects(self, given: Value) -> bool:
        if self.values is not None:
            return given in self.values
        return (not self.has_range or given in self.range) and not self.is_fraction(given)

    @property
    def range(self) -> ValueSet:
        """The values from `low` to `high`."""
        values = present(self.kind)
        if self.low is not None:
            values &= compared(">=", self.low, self.kind)
        if self.high is not None:
            values &= compared("<=", self.high, self.kind)
        return values

    @property
    def known(self) -> ValueSet:
        """The given values that are neither missing nor unknown. No set can leave out an integer's fractions."""
        if self.values is None:
            return none_of(self.missing_codes, self.kind) & self.range
        return one_of((*self.values, *(spelling for spelling, _ in self.also)), self.kind)

    @property
    def expected(self) -> ValueSet:
        """Those of the known values that are read as they are given, which leaves out other spellings."""
        return self.known if self.values is None else one_of(self.values, self.kind)

    @property
    def read_as_other(self) -> ValueSet:
        """The other spellings and the codes, which no rule sees."""
        return one_of((*dict(self.also), *self.missing_codes), self.kind)

    @property
    def missing(self) -> ValueSet:
        """The given values that count as missing."""
        return one_of(self.missing_codes, self.kind).with_missing(True)

    @property
    def assumed(self) -> ValueSet:
        """The given values that mark a row: unknown ones, and missing ones that the DEFAULT fills."""
        return ~self.known & ~self.missing if self.default is None else ~self.known

    def as_given(self, values: ValueSet) -> ValueSet:
        """The given values that, once read, lie in `values`."""
        missing_passes = self.default in values
        if self.is_closed:
            values = self.with_unknown_as(missing_passes, values)
        elif self.has_range and self.default is not None:
            values = values | ~self.range if missing_passes else values & self.range
        verdicts = {spelling: value in values for spelling, value in self.also}
        verdicts |= dict.fromkeys(self.missing_codes, missing_passes)
        if verdicts:
            values |= one_of((given for given, passes in verdicts.items() if passes), self.kind)
            values &= ~one_of((given for given, passes in verdicts.items() if not passes), self.kind)
        return values.with_missing(missing_passes)

    def with_unknown_as(self, passes: bool, values: ValueSet) -> ValueSet:
        """The set that agrees with `values` on the declared values, and in which any other `passes` or fails."""
        if isinstance(values, Categories) and values.negated == passes:
            return values
        exceptions = [value for value in self.values or () if (value in values) != passes]
        rewritten = none_of(exceptions, self.kind) if passes else one_of(exceptions, self.kind)
        return rewritten.with_missing(values.missing)


@dataclass(frozen=True, slots=True)
class Output:
    """What a concluded fact may be. If it is `unique`, no two of its rules should match the same input."""

    name: str
    kind: Kind
    values: tuple[Value, ...] | None = None
    """All that a rule may conclude, or add to a list."""
    integer: bool = False
    unique: bool = False
    comments: Comments = field(default=(), compare=False)
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
