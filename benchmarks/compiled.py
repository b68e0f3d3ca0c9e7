"""Time generated Java and C beside m2cgen's code for the same scikit-learn trees.

Each side gets its rows as it takes them: ours as records, and m2cgen's as arrays. A ratio is m2cgen's time over ours.
"""

import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Template

from benchmarks.targets import NAMES, features, models
from tree2rules.printing.prose import aligned

_ROWS, _ROUNDS = 20_000, 300

_JAVA = Template("""
import java.nio.*;
import java.nio.file.*;

public class Race {
    static double ours(Ours.Input[] records) {
        double total = 0;
        for (Ours.Input record : records) total += Ours.predict(record);
        return total;
    }

    static double theirs(double[][] rows) {
        double total = 0;
        for (double[] row : rows) {
            var s = Model.score(row);
            total += {{ "s[1] > s[0] ? 1 : 0" if classifies else "s" }};
        }
        return total;
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Files.readAllBytes(Path.of("rows"));
        DoubleBuffer data = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asDoubleBuffer();
        double[][] rows = new double[{{ rows }}][{{ names | length }}];
        Ours.Input[] records = new Ours.Input[rows.length];
        for (int at = 0; at < rows.length; at++) {
            data.get(rows[at]);
            records[at] = new Ours.Input();
            {% for name in used %}records[at].{{ name }} = rows[at][{{ names.index(name) }}];{% endfor %}
        }
        for (int round = 0; round < {{ rounds }}; round++) {
            long start = System.nanoTime();
            double a = ours(records);
            long middle = System.nanoTime();
            double b = theirs(rows);
            System.out.println((middle - start) + " " + (System.nanoTime() - middle) + " " + a + " " + b);
        }
    }
}
""")
_C = Template("""
#include <stdio.h>
#include <time.h>
#include "ours.h"
#include "model.c"

static double rows[{{ rows }}][{{ names | length }}];
static struct ours_input records[{{ rows }}];

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void) {
    if (!fread(rows, sizeof rows, 1, fopen("rows", "rb"))) return 1;
    for (int at = 0; at < {{ rows }}; at++) {
        {% for name in used %}records[at].{{ name }} = rows[at][{{ names.index(name) }}];{% endfor %}
    }
    for (int round = 0; round < {{ rounds }}; round++) {
        double a = 0, b = 0, s[2];
        long start = now();
        for (int at = 0; at < {{ rows }}; at++) a += ours_predict(&records[at]);
        long middle = now();
        for (int at = 0; at < {{ rows }}; at++) {
            {{ "score(rows[at], s); b += s[1] > s[0]" if classifies else "b += score(rows[at])" }};
        }
        printf("%ld %ld %f %f\\n", middle - start, now() - middle, a, b);
    }
}
""")


def _race(files, commands):
    with TemporaryDirectory() as folder:
        features(_ROWS, seed=1).to_numpy().tofile(Path(folder, "rows"))
        for name, text in files.items():
            Path(folder, name).write_text(text)
        for command in commands:
            done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=True)
    ours, theirs, totals, their_totals = zip(
        *(map(float, line.split()) for line in done.stdout.splitlines()), strict=True
    )
    assert abs(totals[0] - their_totals[0]) < 1e-3
    return [f"{min(ours) / _ROWS:.1f}", f"{min(theirs) / min(ours):.2f}x"]


def main():
    if not (find_spec("m2cgen") and shutil.which("javac") and shutil.which("cc")):
        print("\nJava and C: skipped, since they need m2cgen, a JDK and a C compiler")
        return
    import m2cgen

    table = [["One record", "Java, ns", "m2cgen", "C, ns", "m2cgen"]]
    for model in models():
        rules = model.rules
        job = {"names": NAMES, "used": rules.inputs, "classifies": model.classifies, "rows": _ROWS, "rounds": _ROUNDS}
        java = {"Ours.java": rules.compile("java", name="Ours"), "Model.java": m2cgen.export_to_java(model.fitted)}
        c = {"ours.h": rules.compile("c", name="Ours"), "model.c": m2cgen.export_to_c(model.fitted)}
        in_java = _race(java | {"Race.java": _JAVA.render(job)}, ["javac Race.java", "java Race"])
        in_c = _race(c | {"race.c": _C.render(job)}, ["cc -O2 race.c -lm", "./a.out"])
        table.append([model.name, *in_java, *in_c])
    print(f"\n{aligned(table)}")
