"""What each command's `--help` ends with. The tests run these in turn, in a clone."""

EXAMPLES = {
    "learn": (
        "learn examples/credit.csv --target risk -o credit.rules",
        "learn examples/credit.csv --max-conditions 6 -o short.rules -o short.py",
        "learn examples/defaults.csv --risk points --max-flagged 5%",
    ),
    "import": ("import examples/discount.dmn -o discount.rules",),
    "compile": (
        "compile credit.rules --to sql --dialect postgres --table loans",
        "compile credit.rules -o Credit.java",
    ),
    "run": ("run credit.rules examples/credit_next_month.csv --keep applicant_id -o decided.csv",),
    "explain": ("explain discount.rules Customer=private",),
    "ask": ("ask examples/car_trouble.rules",),
    "check": ("check discount.rules", "check examples/shipping_tariff.rules --monotone parcel.kg=up --fact price"),
    "diff": ("diff credit.rules short.rules examples/credit_next_month.csv",),
    "simplify": ("simplify examples/loan_policy.rules -o simpler.rules",),
    "evaluate": ("evaluate credit.rules examples/credit_next_month.csv --by housing",),
    "report": ("report short.rules examples/credit_next_month.csv --since credit.rules -o review.html",),
    "verify": ("verify short.rules examples/credit_next_month.csv --code short.py",),
    "fmt": ("fmt --check examples/loan_policy.rules",),
}


def epilog(command: str) -> str:
    # After \b, click does not wrap a paragraph.
    return "\n".join(["\b", "For example:", *(f"  tree2rules {line}" for line in EXAMPLES[command])])
