"""What each fact is called in FEEL."""

import re

from tree2rules.model.rules import RuleSet

_WORDS = re.compile(r"[^\W\d]\w*(?: \w+)*")
_KEYWORDS = re.compile(
    r"\b(?:if|then|else|and|or|not|in|between|instance|for|return|some|every|satisfies|function|external|true|false"
    r"|null)\b|^(?:item|date|time|duration|min|max|abs|floor|ceiling|count|contains|string|number|starts with"
    r"|list contains|round half up|table|__proto__)$"
)


def _is_plain(name: str) -> bool:
    return bool(_WORDS.fullmatch(name)) and not _KEYWORDS.search(name)


def feel_names(rules: RuleSet) -> dict[str, str]:
    """A name is kept wherever FEEL can spell it. An input's dots then lead into a structure."""
    inputs = [declared.name for declared in rules.needed]
    facts = [*inputs, *rules.results]
    structures = {name[:at] for name in inputs for at, char in enumerate(name) if char == "."}
    kept = {fact for fact in facts if _is_plain(fact)}
    for name in inputs:
        parts = name.split(".")
        is_inside_a_value = any(".".join(parts[:n]) in rules.kinds for n in range(1, len(parts)))
        if all(map(_is_plain, parts)) and not is_inside_a_value:
            kept.add(name)
    taken = kept | structures
    names = {}
    for fact in facts:
        name = fact
        if fact not in kept:
            name = "_".join(re.findall("[A-Za-z0-9]+", fact))
            name = name if _is_plain(name) else f"the_{name}"
            while name in taken:
                name += "_"
            taken.add(name)
        names[fact] = name
    return names
