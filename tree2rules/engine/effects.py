"""What becomes of one decided record if a single input moves. Only the decisions that the move reaches run again."""

from heapq import heappop, heappush

from tree2rules.model.meaning import Facts, matches
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Value


class Effects:
    """For rules that do not compute. `facts` are the record's, with the inputs as they are read."""

    def __init__(self, rules: RuleSet, facts: Facts) -> None:
        self._facts = facts
        self._steps = list(rules.steps.values())
        self._users: dict[str, list[int]] = {}
        for at, step in enumerate(self._steps):
            for name in step.tested:
                self._users.setdefault(name, []).append(at)

    def of(self, name: str, value: Value | None, fact: str) -> Value | None:
        """The fact's value, were the input to have this one."""
        facts = self._facts | {name: value}
        pending = list(self._users.get(name, ()))
        while pending:
            step = self._steps[heappop(pending)]
            concluded = next((outcome.value for outcome in matches(step, facts)), None)
            if concluded != facts[step.fact]:
                facts[step.fact] = concluded
                for at in self._users.get(step.fact, ()):
                    heappush(pending, at)
        return facts[fact]
