"""The engine inside an application."""

from pathlib import Path

import tree2rules as t2r

rules = t2r.load(Path(__file__).with_name("car_trouble.rules"))
sensors = {"cranking": "slow", "lights work": True, "battery volts": 11.9, "battery age": 6}

consultation = rules.consult("advice")
while consultation.question:
    consultation.answer(sensors.get(consultation.question.name))
print(consultation.explain())
