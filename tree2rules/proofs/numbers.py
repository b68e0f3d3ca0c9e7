"""float64 arithmetic for Z3, as real arithmetic with a bounded error at each rounding.

Every real run of the rules satisfies these constraints, so a contradiction is a proof. A solution may still be no real
run. Then it is cut off by lemmas that pin the roundings near it, which is counterexample-guided refinement.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from tree2rules.model import arithmetic
from tree2rules.model.floats import last_where
from tree2rules.model.values import EXACT_INTEGERS
from tree2rules.proofs.smt import (
    FALSE,
    INFINITY,
    TRUE,
    Session,
    both,
    choice,
    either,
    exact,
    implies,
    is_number,
    nearest_float,
    number_of,
    real,
    total,
)

_INFINITY = real(INFINITY)
_LARGEST = real(sys.float_info.max)
_RELATIVE_ERROR = Fraction(1, 2**52)
# Below this, a product or a quotient loses more than that share. A sum never does.
_SMALLEST_NORMAL = real(sys.float_info.min)
_ROUND_ERROR = Fraction(1, 2**46)

Model = Mapping[str, Any]
"""The value of each term in one solution."""


class Term(NamedTuple):
    """A value, and whether it is missing. A number is `finite` if it is known never to be an infinity."""

    value: str
    missing: str = FALSE
    finite: bool = True


class Product(NamedTuple):
    """A product or a quotient of two unknowns. It is linear once the `right` one is fixed."""

    operator: str
    left: str
    right: str

    def is_no_larger_than(self, other: Product) -> str:
        """A condition on the sizes of the operands alone, under which that holds of the sizes of the results."""
        left = f"(<= (abs {self.left}) (abs {other.left}))"
        if self.operator == "*":
            return both(left, f"(<= (abs {self.right}) (abs {other.right}))")
        return both(left, f"(>= (abs {self.right}) (abs {other.right}))", f"(distinct {other.right} 0.0)")


@dataclass(frozen=True, slots=True)
class Approximation:
    """`result` is a rising function of `argument`, which the constraints only bound.

    Those of one `family` have the same function. Without one given, it rounds to the nearest float.
    """

    argument: str
    result: str
    family: str
    function: Callable[[float], float] | None = None
    shares: tuple[str, ...] = ()
    """For a sum of constants, which is rounded after each of these. It rises with every share."""
    switch: str | None = None
    """The literal that states what Z3 may find hard: that it is a product of two unknowns, or a whole number."""
    product: Product | None = None


class Numbers:
    """With `exact` assumed nothing is rounded, which finds plain witnesses. With `rounded`, errors are allowed for."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.exact = session.variable("Bool")
        self.rounded = session.variable("Bool")
        self._known: dict[tuple[str, str], Approximation] = {}
        self._unstated: list[str] = []
        self.cases: dict[str, list[tuple[str, str]]] = {}
        """For a term that is one of a few constants, each of those and when it applies."""
        self.used: list[Approximation] = []
        """Those of the operations since this was last cleared."""

    def state_errors(self) -> None:
        """The bounds on errors slow Z3 down, so they wait until they are needed."""
        for bounds in self._unstated:
            self._session.require(implies(self.rounded, bounds))
        self._unstated.clear()

    def bound(self, number: str) -> None:
        self._session.require(f"(<= (- {_INFINITY}) {number} {_INFINITY})")

    def add(self, left: Term, right: Term) -> Term:
        a, b = sorted((left.value, right.value))
        found, is_new = self._rounding(f"(+ {a} {b})", may_underflow=False)
        if is_new:
            # Adding what is not negative never lowers a float.
            for one, other in ((a, b), (b, a)):
                self._unstated.append(implies(f"(>= {other} 0.0)", f"(>= {found.result} {one})"))
                self._unstated.append(implies(f"(<= {other} 0.0)", f"(<= {found.result} {one})"))
        opposed = both(_is_infinite(left), _is_infinite(right), f"(distinct {a} {b})")
        value = choice(_is_infinite(left), left.value, choice(_is_infinite(right), right.value, found.result))
        return self._term(value, either(left.missing, right.missing, opposed))

    def sum_of_constants(self, shares: Sequence[str], size: Fraction) -> str:
        """Each share is a constant or 0, and their sizes add up to `size`. One bound covers all the roundings."""
        key = ("sum", " ".join(shares))
        if key not in self._known:
            argument = self._session.named("Real", total(sorted(shares)))
            result = self._session.variable("Real")
            self._known[key] = Approximation(argument, result, f"sum of {len(shares)}", shares=tuple(shares))
            self._session.require(implies(self.exact, f"(= {result} {argument})"))
            self._unstated.append(f"(<= (abs (- {result} {argument})) {real(len(shares) * size * _RELATIVE_ERROR)})")
        self.used.append(self._known[key])
        return self._known[key].result

    def multiply(self, left: Term, right: Term) -> Term:
        a, b = sorted((left.value, right.value))
        if self._is_among_constants(a):
            a, b = b, a
        if self._is_among_constants(b):
            found = self._scaling("*", a, b)
        else:
            found = self._nonlinear(Product("*", left.value, right.value))
        has_infinity = either(_is_infinite(left), _is_infinite(right))
        undefined = both(has_infinity, either(f"(= {a} 0.0)", f"(= {b} 0.0)"))
        value = choice(has_infinity, _signed_infinity(a, b), found.result)
        return self._term(value, either(left.missing, right.missing, undefined))

    def divide(self, left: Term, right: Term) -> Term:
        a, b = left.value, right.value
        found = self._scaling("/", a, b) if self._is_among_constants(b) else self._nonlinear(Product("/", a, b))
        undefined = either(f"(= {b} 0.0)", both(_is_infinite(left), _is_infinite(right)))
        value = choice(_is_infinite(left), _signed_infinity(a, b), choice(_is_infinite(right), "0.0", found.result))
        return self._term(value, either(left.missing, right.missing, undefined))

    def round_to(self, number: Term, scale: float) -> Term:
        family = f"round to {scale}"
        x = number.value
        if (family, x) not in self._known:
            result = self._session.variable("Real")
            self._known[family, x] = Approximation(x, result, family, partial(arithmetic.rounded, scale=scale))
            reach = f"(+ {real(Fraction(1, 2) / exact(scale) * (1 + _ROUND_ERROR))} (* {real(_ROUND_ERROR)} (abs {x})))"
            self._session.require(both(f"(<= (abs (- {result} {x})) {reach})", _same_side_of_zero(x, result)))
            self.bound(result)
        self.used.append(self._known[family, x])
        return self._term(choice(_is_infinite(number), x, self._known[family, x].result), number.missing)

    def floor(self, number: str) -> str:
        """That the result is whole can be switched off, since Z3 may search without end among unbounded integers."""
        if is_number(number):
            return real(arithmetic.floor(number_of(number)))
        x = self._session.named("Real", number)
        if ("floor", x) not in self._known:
            result = self._session.variable("Real")
            switch = self._session.variable("Bool")
            self._known["floor", x] = Approximation(x, result, "floor", arithmetic.floor, switch=switch)
            self._session.require(
                both(f"(<= {result} {x})", f"(< {x} (+ {result} 1.0))", _same_side_of_zero(x, result))
            )
            self._session.require(choice(f"(< (abs {x}) {real(arithmetic.NO_FRACTION)})", TRUE, f"(= {result} {x})"))
            self._session.require(implies(switch, f"(is_int {result})"))
        self.used.append(self._known["floor", x])
        return self._known["floor", x].result

    def _term(self, value: str, missing: str) -> Term:
        return Term(self._session.named("Real", value), self._session.named("Bool", missing), finite=False)

    def _is_among_constants(self, term: str) -> bool:
        return is_number(term) or term in self.cases

    def _scaling(self, operator: str, number: str, factor: str) -> Approximation:
        """A product or a quotient with a constant, or with one of several, is linear."""
        cases = self.cases.get(factor, [(TRUE, factor)])
        argument = "0.0"
        for applies, constant in cases:
            if number_of(constant):
                argument = choice(applies, f"({operator} {number} {constant})", argument)
        found, is_new = self._rounding(argument, may_underflow=True)
        if is_new and all(abs(math.frexp(number_of(constant))[0]) == 0.5 for _, constant in cases):
            # A power of two changes only the exponent.
            size = f"(abs {found.argument})"
            is_in_range = both(f"(>= {size} {_SMALLEST_NORMAL})", f"(<= {size} {_LARGEST})")
            self._unstated.append(implies(is_in_range, f"(= {found.result} {found.argument})"))
        return found

    def _nonlinear(self, product: Product) -> Approximation:
        """Its tie to its operands can be switched off, since Z3 may give up on it even where it does not matter."""
        operator, a, b = product
        key = (operator, " ".join(sorted((a, b)) if operator == "*" else (a, b)))
        if key not in self._known:
            argument = self._session.variable("Real")
            switch = self._session.variable("Bool")
            tie = f"(= {argument} (* {a} {b}))" if operator == "*" else f"(= (* {argument} {b}) {a})"
            is_defined = "true" if operator == "*" else f"(distinct {b} 0.0)"
            self._session.require(implies(both(switch, is_defined), tie))
            by_signs = choice(f"(= (> {a} 0.0) (> {b} 0.0))", f"(> {argument} 0.0)", f"(< {argument} 0.0)")
            self._session.require(choice(either(f"(= {a} 0.0)", f"(= {b} 0.0)"), f"(= {argument} 0.0)", by_signs))
            rounding, _ = self._rounding(argument, may_underflow=True)
            self.used.pop()
            self._known[key] = Approximation(argument, rounding.result, rounding.family, switch=switch, product=product)
        self.used.append(self._known[key])
        return self._known[key]

    def _rounding(self, argument: str, may_underflow: bool) -> tuple[Approximation, bool]:
        """The float nearest to a real number, and whether it is new."""
        key = ("nearest", argument)
        is_new = key not in self._known
        if is_new:
            e = self._session.named("Real", argument)
            r = self._session.variable("Real")
            self._known[key] = Approximation(e, r, "nearest")
            self._session.require(implies(self.exact, f"(= {r} {e})"))
            is_near = f"(<= (abs (- {r} {e})) (* {real(_RELATIVE_ERROR)} (abs {e})))"
            if may_underflow:
                is_near = choice(f"(< (abs {e}) {_SMALLEST_NORMAL})", f"(<= (abs {r}) {_SMALLEST_NORMAL})", is_near)
            in_range = both(is_near, _same_side_of_zero(e, r))
            bounds = choice(
                f"(> {e} {_LARGEST})",
                f"(>= {r} {_LARGEST})",
                choice(f"(< {e} (- {_LARGEST}))", f"(<= {r} (- {_LARGEST}))", in_range),
            )
            self._unstated.append(both(bounds, f"(<= (- {_INFINITY}) {r} {_INFINITY})"))
        self.used.append(self._known[key])
        return self._known[key], is_new

    def keep_order(self, one: Approximation, other: Approximation) -> None:
        """State that the two results lie in the order of their arguments."""
        if one.family == other.family and one.result != other.result:
            for low, high in ((one, other), (other, one)):
                pairs = zip(low.shares or [low.argument], high.shares or [high.argument], strict=True)
                is_no_higher = both(*(f"(<= {mine} {theirs})" for mine, theirs in pairs if mine != theirs))
                self._lemma(low, implies(is_no_higher, f"(<= {low.result} {high.result})"))
                if low.product and high.product and low.product.operator == high.product.operator:
                    is_no_larger = f"(<= (abs {low.argument}) (abs {high.argument}))"
                    self._lemma(low, implies(low.product.is_no_larger_than(high.product), is_no_larger))

    def refine(self, approximations: Sequence[Approximation], inputs: Sequence[str], model: Model, rounds: bool) -> int:
        """Add lemmas that the solution breaks, and count them. Unless it `rounds`, arithmetic is left as exact."""
        checked = [found for found in approximations if rounds or found.function is not None]
        count = 0
        for found in checked:
            for lemma in (
                _sum_lemmas(found, model)
                if found.shares
                else _lemmas(found, model[found.argument], model[found.result])
            ):
                self._lemma(found, lemma)
                count += 1
        # A float rounds to itself, so no rounding passes one.
        floats = [*inputs, *(found.result for found in approximations)] if rounds else []
        checked = [found for found in checked if not found.shares] + [
            Approximation(term, term, "nearest") for term in floats
        ]
        in_order = sorted(checked, key=lambda found: (found.family, model[found.argument], -model[found.result]))
        for low, high in pairwise(in_order):
            if low.family == high.family and model[low.result] > model[high.result]:
                self.keep_order(low, high)
                count += 1
        return count

    def _lemma(self, about: Approximation, lemma: str) -> None:
        self._session.require(lemma if about.function else implies(self.rounded, lemma))


def between_floats(term: str, value: Fraction) -> str | None:
    """If the value is no float, that the term lies on one side or the other of the gap that holds it."""
    near = nearest_float(value)
    if exact(near) == value or abs(value) > INFINITY:
        return None
    below = near if exact(near) < value else math.nextafter(near, -math.inf)
    return either(f"(<= {term} {real(below)})", f"(>= {term} {real(math.nextafter(below, math.inf))})")


def _lemmas(found: Approximation, argument: Fraction, result: Fraction) -> Iterator[str]:
    """The step of the function on which the argument lies, and what lies to each side of that step."""
    if found.function is None:
        yield from _nearest_lemmas(found, argument, result)
        return
    function = found.function
    x = nearest_float(argument)
    right = function(x)
    if exact(right) == result or not math.isfinite(x):
        return
    last = last_where(lambda other: function(other) <= right, x, math.inf)
    first = last_where(lambda other: function(other) >= right, x, -math.inf)
    below, above = math.nextafter(first, -math.inf), math.nextafter(last, math.inf)
    a, r = found.argument, found.result
    # Between two floats the argument has no real value, so either side may claim the gap.
    yield choice(f"(>= {a} {real(above)})", f"(>= {r} {real(function(above))})", f"(<= {r} {real(right)})")
    yield choice(f"(>= {a} {real(first)})", f"(>= {r} {real(right)})", f"(<= {r} {real(function(below))})")
    yield either(f"(<= {a} {real(below)})", f"(>= {a} {real(first)})")


def _sum_lemmas(found: Approximation, model: Model) -> Iterator[str]:
    """With no share lower than in the model, the sum is no lower than theirs, and likewise above."""
    right = 0.0
    for share in found.shares:
        right += nearest_float(model[share])
    if exact(right) != model[found.result]:
        for sign in ("<=", ">="):
            premise = both(*(f"({sign} {share} {real(model[share])})" for share in found.shares))
            yield implies(premise, f"({sign} {found.result} {real(right)})")


def _nearest_lemmas(found: Approximation, argument: Fraction, result: Fraction) -> Iterator[str]:
    right = nearest_float(argument)
    if exact(right) == result:
        return
    if argument.denominator == 1 and abs(argument) <= EXACT_INTEGERS:
        is_small_and_whole = both(f"(is_int {found.argument})", f"(<= (abs {found.argument}) {real(EXACT_INTEGERS)})")
        yield implies(is_small_and_whole, f"(= {found.result} {found.argument})")
    for direction in (-math.inf, math.inf):
        if right != direction:
            low, high = sorted((right, math.nextafter(right, direction)))
            middle = (exact(low) + exact(high)) / 2
            goes_up = f"({'>=' if nearest_float(middle) == high else '>'} {found.argument} {real(middle)})"
            yield choice(goes_up, f"(>= {found.result} {real(high)})", f"(<= {found.result} {real(low)})")


def _is_infinite(number: Term) -> str:
    return FALSE if number.finite else f"(or (>= {number.value} {_INFINITY}) (<= {number.value} (- {_INFINITY})))"


def _signed_infinity(a: str, b: str) -> str:
    return f"(ite (= (> {a} 0.0) (> {b} 0.0)) {_INFINITY} (- {_INFINITY}))"


def _same_side_of_zero(argument: str, result: str) -> str:
    return both(
        implies(f"(>= {argument} 0.0)", f"(>= {result} 0.0)"), implies(f"(<= {argument} 0.0)", f"(<= {result} 0.0)")
    )
