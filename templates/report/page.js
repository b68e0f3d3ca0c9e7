// The page itself. The block keeps its names apart from those of the generated code above.
{
  const byId = (id) => document.getElementById(id);
  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  };
  const wordsIn = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+(?:[.-][\p{L}\p{M}\p{N}_]+)*/gu) ?? [];

  const decisions = [...document.querySelectorAll(".decision")].map((section) => {
    const fact = JSON.parse(section.dataset.fact);
    const table = section.querySelector("table");
    const rules = [...table.tBodies[0].rows].map((row) => {
      const text = [...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" ").toLowerCase();
      const { rule, uses, gives } = row.dataset;
      return { row, text, words: new Set(wordsIn(text)), name: JSON.parse(rule), uses: JSON.parse(uses), gives };
    });
    return { fact, section, table, rules };
  });
  const allRules = decisions.flatMap(({ rules }) => rules);
  const allWords = new Set(allRules.flatMap(({ words }) => [...words]));

  // Searching. A word that the rules have whole finds only itself, so `age` does not find `mortgage`.
  const filter = () => {
    const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const [used, given] = ["uses", "gives"].map((id) => JSON.parse(byId(id).value || "null"));
    const has = (rule, term) => (allWords.has(term) ? rule.words.has(term) : rule.text.includes(term));
    for (const { fact, section, rules } of decisions) {
      for (const rule of rules) {
        const isUsed = used === null || rule.uses.includes(used);
        const isGiven = given === null || (given[0] === fact && given[1] === rule.gives);
        rule.row.hidden = !(isUsed && isGiven && terms.every((term) => has(rule, term) || term === fact.toLowerCase()));
      }
      section.hidden = rules.every(({ row }) => row.hidden);
    }
    const nShown = allRules.filter(({ row }) => !row.hidden).length;
    byId("shown").value = terms.length || used !== null || given ? `${nShown} of ${allRules.length}` : "";
  };
  const showAll = () => {
    byId("filters").reset();
    filter();
  };
  byId("filters").addEventListener("input", filter);
  document.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", ({ target }) => {
    const link = target.closest('a[href^="#rule-"]');
    if (link && byId(link.hash.slice(1)).hidden) showAll();
  });

  // Sorting. A rule with no figure comes last either way.
  const sort = ({ table, rules }, column, sign) => {
    [...table.tHead.rows[0].cells].forEach((header, at) => {
      if (at === column) header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      else header.removeAttribute("aria-sort");
    });
    const keyed = rules.map(({ row }) => ({ key: row.cells[column].dataset.key, row }));
    const compare = keyed.some(({ key }) => Number.isNaN(Number(key))) ? new Intl.Collator().compare : (a, b) => a - b;
    keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
    table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
  };
  for (const decision of decisions) {
    [...decision.table.tHead.rows[0].cells].forEach((header, column) =>
      header.firstElementChild.addEventListener("click", () =>
        sort(decision, column, header.getAttribute("aria-sort") === "ascending" ? -1 : 1),
      ),
    );
  }

  const unfold = (open) => document.querySelectorAll(".tree details").forEach((details) => (details.open = open));
  byId("expand").addEventListener("click", () => unfold(true));
  byId("collapse").addEventListener("click", () => unfold(false));
  addEventListener("beforeprint", () => {
    // A page to be signed must hold every rule, in the order that they are tried.
    showAll();
    decisions.forEach((decision) => sort(decision, 0, 1));
    unfold(true);
  });

  // The form.
  const fields = new Map([...byId("case").elements].map((field) => [JSON.parse(field.dataset.name), field]));
  const steps = new Map(JSON.parse(byId("verdict").dataset.steps).map((step) => [step.fact, step]));
  const rowsOf = new Map(decisions.map(({ fact, rules }) => [fact, new Map(rules.map(({ name, row }) => [name, row]))]));

  const typed = (name, field) => {
    const { kind } = field.dataset;
    const text = kind === "number" || kind === "date" ? field.value.trim() : field.value;
    if (text === "") return null;
    if (field.tagName === "SELECT") return JSON.parse(text);
    if (kind === "date" && !(/^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text))) {
      throw new Error(`${name} takes a day of the calendar, such as 2024-03-01, and ${text} is none.`);
    }
    if (kind !== "number") return text;
    if (/^[-+]?(\d+\.?\d*|\.\d+) ?%$/.test(text)) return Number(`${text.replace(/ ?%/, "")}e-2`);
    if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) throw new Error(`${name} takes a number, such as 1234.5.`);
    return Number(text);
  };
  const shown = (value) => {
    if (Array.isArray(value)) return `[${value.map(shown).join(", ")}]`;
    const isLong = typeof value === "number" && value % 1 && Number(value.toPrecision(10)) !== value;
    if (!isLong) return String(value ?? "missing");
    return `≈${Math.abs(value) >= 10_000 ? value.toFixed(2) : Number(value.toPrecision(6))}`;
  };
  const isMissing = (name, { record }) =>
    record[name] === null || JSON.parse(fields.get(name).dataset.codes).some((code) => code == record[name]);

  const valueNote = (fact, tried) => {
    if (steps.has(fact)) return `${steps.get(fact).label} is ${shown(tried.result[steps.get(fact).key])}`;
    if (!fields.has(fact)) return null;
    const given = isMissing(fact, tried) ? "missing" : String(tried.record[fact]);
    const fallback = tried.result.assumed.includes(fact) ? fields.get(fact).dataset.default : undefined;
    return fallback === undefined ? `${fact} is ${given}` : `${fact} is ${given}, so it counts as ${fallback}`;
  };
  const reasons = (row, tried) => {
    const parts = [...row.querySelectorAll(".if > code, .if > .or, .if > em, .if > q")].map((part) => {
      const note = part.dataset.fact && valueNote(JSON.parse(part.dataset.fact), tried);
      return element("li", "", part.cloneNode(true), ...(note ? [" ", element("small", "", `(${note})`)] : []));
    });
    return element("ul", "", ...parts);
  };
  const linkTo = (row) => {
    const name = JSON.parse(row.dataset.rule);
    return Object.assign(element("a", "", name === "otherwise" ? "OTHERWISE" : `rule ${name}`), { href: `#${row.id}` });
  };
  const buildUp = (rows, tried) => {
    let total = 0;
    const lines = rows.map((row) => {
      const { dataset, textContent } = row.cells[2];
      // The share of a rule that computes is not known here, and from there on nor is the sum.
      total += "number" in dataset ? Number(dataset.key) : NaN;
      const cells = [[linkTo(row), reasons(row, tried)], [textContent], [Number.isNaN(total) ? "" : shown(total)]];
      return element("tr", "", ...cells.map((children) => element("td", "", ...children)));
    });
    const header = element("tr", "", ...["", "Points", "Sum"].map((title) => element("th", "", title)));
    return element("table", "sum", header, ...lines);
  };
  const stepView = ({ fact, key, method, formula }, tried) => {
    const value = tried.result[key];
    const names = method === "let" ? [] : [tried.result[`${key}_rule`] ?? []].flat();
    const rows = names.map((name) => rowsOf.get(fact).get(name));
    rows.forEach((row) => row.classList.add("fired"));
    if (value === null && !rows.length) {
      const cause = formula ? [element("code", "", formula), " has no value"] : ["no rule matches"];
      return element("div", "step", element("h3", "", `${fact} is not decided`), element("p", "", ...cause));
    }
    const output = Object.assign(element("output", "", shown(value)), { title: String(value) });
    let detail = rows.flatMap((row) => [element("p", "", "by ", linkTo(row)), reasons(row, tried)]);
    if (method === "sum" && rows.length) detail = [buildUp(rows, tried)];
    if (!rows.length) detail = [element("p", "", formula ? element("code", "", formula) : "no rule matches")];
    return element("div", "step", element("h3", "", `${fact} = `, output), ...detail);
  };
  const lacking = (tried) =>
    [...fields].filter(([name, { required }]) => required && (isMissing(name, tried) || tried.result.assumed.includes(name)));

  const verdictOn = (record) => {
    const tried = { record, result: trace(record) };
    const lacked = lacking(tried);
    const warnings = lacked.map(([name, field]) => {
      field.setAttribute("aria-invalid", "true");
      const whose = field.dataset.requiredBy ? ` by ${field.dataset.requiredBy}, whose rules are left out` : "";
      return element("p", "flag", `${name} is ${isMissing(name, tried) ? "missing" : "not as declared"}, and it is required${whose}.`);
    });
    if (lacked.some(([, field]) => !field.dataset.requiredBy)) return [element("h3", "", "Nothing is decided"), ...warnings];
    if (tried.result.assumed.length) warnings.push(element("p", "flag", `Assumed: ${tried.result.assumed.join(", ")}`));
    return [...[...steps.values()].filter(({ method }) => method).map((step) => stepView(step, tried)), ...warnings];
  };
  const update = () => {
    document.querySelectorAll(".fired").forEach((row) => row.classList.remove("fired"));
    const errors = [];
    const entries = [...fields].map(([name, field]) => {
      field.removeAttribute("aria-invalid");
      try {
        return [name, typed(name, field)];
      } catch (error) {
        field.setAttribute("aria-invalid", "true");
        errors.push(element("p", "flag", error.message));
        return [name, null];
      }
    });
    try {
      byId("verdict").replaceChildren(...(errors.length ? errors : verdictOn(Object.fromEntries(entries))));
    } catch (error) {
      byId("verdict").replaceChildren(element("p", "flag", error.message));
    }
  };
  byId("case").addEventListener("input", update);
  byId("case").addEventListener("change", update);
  // A browser may put values back into the fields after this script has run.
  addEventListener("pageshow", () => setTimeout(() => (update(), filter())));
  update();
}
