"""Writes the made-up tables that the examples use: credit*.csv, defaults.csv and rent.csv."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def credit(rows, seed, first_id, debt_limit=0.5):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 75, rows)
    income = np.round(rng.lognormal(10.45, 0.45, rows), -2)
    debt_ratio = np.round(rng.beta(2, 4.5, rows), 2)
    late_payments = rng.poisson(0.7, rows)
    housing = rng.choice(["own", "rent", "free"], rows, p=[0.5, 0.4, 0.1])
    years_employed = np.minimum(rng.geometric(0.16, rows) - 1, age - 18)
    risky = (
        (late_payments >= 3)
        | ((debt_ratio > debt_limit) & (income < 42_000))
        | ((housing == "rent") & (years_employed < 2) & (late_payments >= 1))
        | ((age < 25) & (income < 24_000))
    )
    return pd.DataFrame(
        {
            "applicant_id": np.arange(first_id, first_id + rows),
            "age": age,
            "income": pd.array(np.where(rng.random(rows) < 0.08, np.nan, income), dtype="Int64"),
            "debt_ratio": debt_ratio,
            "late_payments": late_payments,
            "housing": np.where(rng.random(rows) < 0.04, None, housing),
            "years_employed": years_employed,
            "purpose": rng.choice(["car", "home", "education", "business"], rows),
            "risk": np.where(rng.random(rows) < np.where(risky, 0.88, 0.05), "high", "low"),
        }
    )


def defaults(rows, seed):
    """About one loan in twenty goes bad, and no column settles which."""
    rng = np.random.default_rng(seed)
    income = np.round(rng.lognormal(10.45, 0.45, rows), -2).astype(int)
    debt_ratio = np.round(rng.beta(2, 4.5, rows), 2)
    late_payments = rng.poisson(0.5, rows)
    years_employed = rng.geometric(0.16, rows) - 1
    grade = rng.choice(4, rows, p=[0.3, 0.35, 0.25, 0.1])
    odds = -4.9 + 2.0 * ((debt_ratio > 0.45) & (income < 36_000)) + 0.8 * np.minimum(late_payments, 3)
    odds += 0.45 * grade + 0.8 * (years_employed < 2)
    return pd.DataFrame(
        {
            "income": income,
            "debt_ratio": debt_ratio,
            "late_payments": late_payments,
            "years_employed": years_employed,
            "grade": np.array(["A", "B", "C", "D"])[grade],
            "region": rng.choice(["north", "south", "west"], rows),
            "bad": np.where(rng.logistic(size=rows) < odds, "yes", "no"),
        }
    )


def rent(rows, seed):
    rng = np.random.default_rng(seed)
    area = rng.integers(25, 140, rows)
    district = rng.choice(["centre", "harbour", "north", "suburb"], rows)
    balcony = rng.random(rows) < 0.4
    per_metre = pd.Series(district).map({"centre": 21, "harbour": 19, "north": 13, "suburb": 11}).to_numpy()
    amount = np.round(180 + area * per_metre + 70 * balcony + rng.normal(0, 90, rows), -1).astype(int)
    return pd.DataFrame({"area": area, "district": district, "balcony": balcony, "rent": amount})


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    credit(2000, seed=1, first_id=10_001).to_csv(folder / "credit.csv", index=False)
    credit(600, seed=2, first_id=12_001).to_csv(folder / "credit_next_month.csv", index=False)
    credit(1200, seed=5, first_id=20_001, debt_limit=0.38).to_csv(folder / "credit_next_year.csv", index=False)
    defaults(4000, seed=4).to_csv(folder / "defaults.csv", index=False)
    rent(500, seed=3).to_csv(folder / "rent.csv", index=False)
