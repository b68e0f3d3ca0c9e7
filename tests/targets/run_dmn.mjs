// Opens DMN models with the reader of the bpmn.io modellers, and runs them with their FEEL engine, feelin.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [modules, jobFile] = process.argv.slice(2);
const load = (name) => {
  const { exports, main } = JSON.parse(readFileSync(`${modules}/${name}/package.json`));
  const entry = exports?.["."] ?? exports ?? main;
  return import(pathToFileURL(`${modules}/${name}/${entry.import ?? entry.default ?? entry}`));
};
const feelin = await load("feelin");
const moddle = await load("dmn-moddle");
const DmnModdle = moddle.DmnModdle ?? moddle.default;

const evaluate = (text, context) => feelin.evaluate(text, context).value ?? null;
const passes = (text, value, context) => feelin.unaryTest(text, { ...context, "?": value }).value === true;

function run(logic, context) {
  if (logic.$type === "dmn:LiteralExpression") return evaluate(logic.text, context);
  if (logic.$type === "dmn:Context") {
    const [table, result] = logic.contextEntry;
    return run(result.value, { ...context, table: run(table.value, context) });
  }
  const values = (logic.input ?? []).map((column) => evaluate(column.inputExpression.text, context));
  const outputs = (logic.rule ?? [])
    .filter((rule) => values.every((value, at) => passes(rule.inputEntry[at].text, value, context)))
    .map((rule) => evaluate(rule.outputEntry[0].text, context));
  if (logic.hitPolicy === "FIRST") return outputs[0] ?? null;
  return logic.aggregation === "SUM" ? evaluate("sum(outputs)", { outputs }) : outputs;
}

const revived = (_, value) => (value?.isoDay ? evaluate(`date("${value.isoDay}")`, {}) : value);
const shown = (value) => (Array.isArray(value) ? value.map(shown) : (value?.toISODate?.() ?? value));
const results = [];
for (const { model, records } of JSON.parse(readFileSync(jobFile), revived)) {
  // This reader knows only the namespaces of DMN 1.3.
  const { rootElement, warnings } = await new DmnModdle().fromXML(model.replaceAll("20230324", "20191111"));
  if (warnings.length) throw new Error(warnings[0].message);
  const decisions = rootElement.drgElement.filter((element) => element.$type === "dmn:Decision");
  results.push(
    records.map((context) =>
      decisions.map(({ name, decisionLogic }) => shown((context[name] = run(decisionLogic, context)))),
    ),
  );
}
console.log(JSON.stringify(results));
