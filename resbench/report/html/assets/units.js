
// Lists the units behind one value of a metric: those that count, and those left out, with the reason.
const UNITS_ON_A_PAGE = 100;

class UnitList {
  constructor(cells, units, group) {
    Object.assign(this, { cells, units });
    this.members = [...units.row.keys()].filter((at) => group === null || units.groups[units.group[at]] === group);
    const counts = new Map();
    for (const at of this.members) counts.set(this.status(at), (counts.get(this.status(at)) ?? 0) + 1);
    const statuses = [...counts.keys()].sort().map((status) => option(status, `${status} (${whole(counts.get(status))})`));
    this.choice = make("select", {}, option("", `all (${whole(this.members.length)})`), statuses);
    this.choice.oninput = () => this.show(0);
    this.columns = this.chooseColumns(group);
    this.pages = make("span", {});
    this.table = make("table", { class: "units" });
    this.show(0);
  }

  status(at) {
    const { reason, reasons, variables } = this.units;
    if (reasons[reason[at]]) return `left out: ${reasons[reason[at]]}`;
    const values = variables.map(({ codes, levels }) => levels[codes[at]]);
    return values.every((value) => typeof value === "boolean") ? `counted as ${written(values)}` : "counted";
  }

  // Each is a title, and a function that gives a unit's entry.
  chooseColumns(chosenGroup) {
    const { cells, units } = this;
    const link = (at) => cells.link(units.row[at], units.condition?.[at] ?? null);
    const columns = [["Scenario", (at) => make("a", { href: link(at) }, cells.rowName(units.row[at]))]];
    if (units.condition) columns.push(["Condition", (at) => breakable(cells.conditions[units.condition[at]])]);
    if (units.round) columns.push(["Round", (at) => written(units.round[at])]);
    if (units.group && chosenGroup === null) columns.push(["Group", (at) => units.groups[units.group[at]]]);
    for (const { title, codes, levels } of units.variables) {
      const entry = (value) => make(value === true ? "strong" : "span", {}, written(value));
      columns.push([title, (at) => !units.reasons[units.reason[at]] && entry(levels[codes[at]])]);
    }
    if (this.members.some((at) => this.whyLeftOut(at))) {
      columns.push(["Left out", (at) => this.whyLeftOut(at) && make("span", { class: "left-out" }, this.whyLeftOut(at))]);
    }
    return columns;
  }

  whyLeftOut(at) {
    const { reason, reasons, row } = this.units;
    const exclusion = this.cells.excluded[row[at]];
    return exclusion ? `excluded, as ${exclusion}` : reasons[reason[at]];
  }

  entry([title, content], number, at) {
    return number ? make("td", { "data-title": title }, content(at)) : make("th", { scope: "row", class: "long" }, content(at));
  }

  show(page) {
    const chosen = this.members.filter((at) => !this.choice.value || this.status(at) === this.choice.value);
    const shown = chosen.slice(page * UNITS_ON_A_PAGE, (page + 1) * UNITS_ON_A_PAGE);
    const head = make("tr", {}, this.columns.map(([title]) => make("th", { scope: "col" }, title)));
    const rows = shown.map((at) => make("tr", {}, this.columns.map((column, number) => this.entry(column, number, at))));
    this.table.replaceChildren(make("thead", {}, head), make("tbody", {}, rows));
    this.pages.replaceChildren(pager(page, Math.ceil(chosen.length / UNITS_ON_A_PAGE), (other) => this.show(other)));
  }
}

async function unitsView(cells, name, model, group) {
  const metric = cells.metrics.find((each) => each.name === name);
  if (!metric || !cells.models.includes(model)) return null;
  const units = await unpack(`units-${cells.metrics.indexOf(metric)}-${cells.models.indexOf(model)}`);
  const list = new UnitList(cells, units, units.group ? group : null);
  const controls = make("div", { class: "controls" }, make("label", {}, "Show ", list.choice), list.pages);
  const holder = make("div", { class: "table" }, list.table);
  holder.style.fontSize = `${(6.5 * list.columns.length) / 20}rem`; // report.css says why
  return {
    title: group === null ? name : `${name} · ${group}`,
    subtitle: [model],
    body: [make("p", {}, metric.definition), controls, holder],
  };
}
