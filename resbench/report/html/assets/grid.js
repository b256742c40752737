
// The grid of cells, a page at a time, with its search, filters and order.
const MOST_ROWS = 50;
const MOST_CELLS = 1000;
const TYPING_PAUSE = 150;
const COLLATOR = new Intl.Collator("en", { numeric: true });

function compareValues(first, second) {
  if (typeof first === "number" && typeof second === "number") return first - second;
  return COLLATOR.compare(written(first), written(second));
}

class Grid {
  pattern = null; // that is being searched for
  #found = null; // by cell, whether the pattern occurs
  #searches = 0;

  constructor(cells) {
    this.cells = cells;
    this.fillControls();
    for (const id of ["model", "condition", "filter", "reading", "order"]) byId(id).oninput = () => this.select();
    byId("search").oninput = byId("where").oninput = () => this.search();
    byId("grid").onkeydown = (event) => this.move(event);
    this.select();
  }

  fillControls() {
    const { models, conditions, readings } = this.cells;
    for (const [id, names] of Object.entries({ model: models, condition: conditions, reading: readings })) {
      byId(id).append(...names.map((name, number) => option(number, name)));
      byId(id).parentElement.hidden = names.length < 2;
    }
    for (const [number, name] of conditions.entries()) {
      const answer = conditions.length > 1 ? `answer under ${name}` : "answer";
      byId("order").append(option(`${number} 1`, `${answer}, lowest first`), option(`${number} -1`, `${answer}, highest first`));
    }
    const shown = new Set(this.cells.summaries.filter(([mark]) => mark).map(([, number]) => readings[number]));
    shown.delete(undefined);
    this.usualReading = readings.length > 1 && shown.size === 1 ? [...shown][0] : "";
    if (this.usualReading) byId("reading").options[0].text = `default: ${visible(this.usualReading)}`;
    const occurring = this.cells.summaries.reduce((marks, [mark]) => marks | mark, 0);
    const kinds = this.cells.kinds(occurring);
    this.filters = { planned: "all cells", ...Object.fromEntries(kinds.map((kind) => [kind, KINDS[kind].name])) };
    if (Object.keys(this.cells.excluded).length) this.filters.excluded = "in an excluded set";
    byId("filter").append(...Object.entries(this.filters).map(([kind, name]) => option(kind, name)));
    byId("legend").append(...badges(this.cells, occurring));
    byId("grid-controls").hidden = false;
  }

  // The number that is chosen in a list, or null for its first entry.
  chosen(id) {
    return byId(id).value === "" ? null : Number(byId(id).value);
  }

  async search() {
    const sought = byId("search").value.trim();
    const number = ++this.#searches;
    const goOn = (share) => {
      if (number === this.#searches) byId("shown").textContent = `Searching… ${Math.round(100 * share)}%`;
      return number === this.#searches;
    };
    goOn(0);
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
    const source = sought.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    const pattern = sought ? new RegExp(source, "iu") : null;
    try {
      const found = pattern && (await this.cells.search(pattern, byId("where").value, goOn));
      if (number !== this.#searches) return;
      this.pattern = pattern;
      this.#found = found;
      this.select();
    } catch (error) {
      byId("shown").textContent = `The search could not be done: ${error.message}`;
    }
  }

  // A cell's mark, as the filter reads it. 0 if the search did not find it.
  markOf(row, condition) {
    const { cells } = this;
    const cell = row * cells.width + condition;
    if (this.#found && !this.#found[cell]) return 0;
    const mark = this.reading === null ? cells.mark(cell) : cells.reading(cell, this.reading)[0];
    return mark && cells.excluded[row] ? mark | cells.bits.excluded : mark;
  }

  passes(row, condition) {
    return this.markOf(row, condition) & this.bit;
  }

  // Keeps the rows that have a cell that passes every filter, and counts the cells of each kind.
  select() {
    const { bits, conditions, models, rowCount } = this.cells;
    const model = this.chosen("model");
    this.columns = this.chosen("condition") === null ? [...conditions.keys()] : [this.chosen("condition")];
    this.reading = this.chosen("reading");
    this.bit = bits[byId("filter").value];
    this.rows = [];
    const tally = new Uint32Array(2 * bits.excluded);
    for (let row = model ?? 0; row < rowCount; row += model === null ? 1 : models.length) {
      let marks = 0;
      for (const condition of this.columns) {
        const mark = this.markOf(row, condition);
        tally[mark]++;
        marks |= mark;
      }
      if (marks & this.bit) this.rows.push(row);
    }
    const count = (bit) => tally.reduce((sum, number, mark) => (mark & bit ? sum + number : sum), 0);
    for (const each of byId("filter").options) each.text = `${this.filters[each.value]} (${whole(count(bits[each.value]))})`;
    this.cellCount = count(this.bit);
    this.sort();
    this.pageSize = Math.max(1, Math.min(MOST_ROWS, Math.floor(MOST_CELLS / this.columns.length)));
    this.show(0);
  }

  // Rows with no answer come last, in either direction.
  sort() {
    if (!byId("order").value) return;
    const [condition, direction] = byId("order").value.split(" ").map(Number);
    const rowsByValue = Map.groupBy(this.rows, (row) => this.cells.reading(row * this.cells.width + condition, this.reading)[1]);
    const values = [...rowsByValue.keys()].filter((value) => value !== null);
    values.sort((first, second) => direction * compareValues(first, second));
    this.rows = [...values, null].flatMap((value) => rowsByValue.get(value) ?? []);
  }

  show(page) {
    this.page = page;
    const start = page * this.pageSize;
    const rows = this.rows.slice(start, start + this.pageSize);
    const grid = byId("grid");
    byId("grid-holder").style.fontSize = `${(8 + 5.5 * this.columns.length) / 20}rem`; // report.css says why
    grid.replaceChildren(this.head(), make("tbody", {}, rows.map((row) => this.row(row))));
    grid.querySelector("tbody a")?.setAttribute("tabindex", 0);
    byId("pages").replaceChildren(pager(page, Math.ceil(this.rows.length / this.pageSize), (other) => this.show(other)));
    byId("shown").textContent = visible(this.describe(start, rows.length));
  }

  // In words, since a printed page has no controls.
  describe(start, length) {
    const choices = [];
    const textOf = (id) => byId(id).selectedOptions[0].text;
    if (this.pattern) choices.push(`“${byId("search").value.trim()}” in ${textOf("where")}`);
    for (const id of ["model", "condition"]) if (byId(id).value) choices.push(`${id} ${textOf(id)}`);
    if (byId("filter").value !== "planned") choices.push(this.filters[byId("filter").value]);
    if (byId("reading").value) choices.push(`showing ${textOf("reading")}`);
    if (byId("order").value) choices.push(`by ${textOf("order")}`);
    const how = choices.length ? ` (${choices.join("; ")})` : "";
    if (!length) return `No cell matches${how}.`;
    const part = length < this.rows.length ? ` Rows ${whole(start + 1)}–${whole(start + length)} are shown.` : "";
    const usual = this.usualReading && !byId("reading").value ? ` The entries show ${this.usualReading}.` : "";
    return `${counted(this.cellCount, "cell")} in ${counted(this.rows.length, "row")}${how}.${part}${usual}`;
  }

  head() {
    const titles = this.columns.map((condition) => {
      const direction = { [`${condition} 1`]: "ascending", [`${condition} -1`]: "descending" }[byId("order").value];
      const button = make("button", { type: "button", tabindex: -1, title: "Sort" }, breakable(this.cells.conditions[condition]));
      button.onclick = () => {
        byId("order").value = `${condition} ${direction === "ascending" ? -1 : 1}`;
        this.select();
      };
      return make("th", { scope: "col", "aria-sort": direction ?? "none" }, button);
    });
    return make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "Scenario"), titles));
  }

  row(row) {
    const { cells } = this;
    const reasons = cells.excluded[row];
    const name = make(
      "th",
      { scope: "row" },
      make("a", { href: cells.link(row), tabindex: -1 }, breakable(cells.rowName(row))),
      cells.models.length > 1 && make("small", {}, ` ${cells.place(row).model}`),
      reasons && make("em", {}, ` excluded, as ${reasons}`),
    );
    const entries = this.columns.map((condition) => make("td", {}, this.entry(row, condition)));
    return make("tr", reasons ? { class: "excluded" } : {}, name, entries);
  }

  entry(row, condition) {
    const { cells } = this;
    const cell = row * cells.width + condition;
    if (!cells.mark(cell)) return null;
    const [mark, value] = cells.reading(cell, this.reading);
    const kinds = cells.kinds(mark);
    const said = [...kinds.map((kind) => KINDS[kind].name), written(value)].filter(Boolean).join(", ");
    const attributes = {
      href: cells.link(row, condition),
      tabindex: -1,
      class: `cell ${this.passes(row, condition) ? (kinds.at(-1) ?? "planned") : "other"}`,
      "data-condition": cells.conditions[condition],
      "aria-label": `${cells.rowName(row)}, ${cells.conditions[condition]}, ${cells.place(row).model}: ${said}`,
    };
    const signs = kinds.map((kind) => KINDS[kind].sign).join(" ");
    const answer = make("span", { class: typeof value === "number" ? "number" : "" }, written(value) || (signs ? "" : "–"));
    return make("a", attributes, signs && make("b", {}, signs), answer);
  }

  // The link to the next or previous row or cell that passes the filters, whose page it turns to. Null at the end.
  neighbour(row, condition, by) {
    const size = condition === null ? 1 : this.columns.length;
    const start = this.rows.indexOf(row) * size + Math.max(this.columns.indexOf(condition), 0);
    for (let place = start + by; place >= 0 && place < this.rows.length * size; place += by) {
      const position = Math.floor(place / size);
      const column = condition === null ? null : this.columns[place % size];
      if (column !== null && !this.passes(this.rows[position], column)) continue;
      if (Math.floor(position / this.pageSize) !== this.page) this.show(Math.floor(position / this.pageSize));
      return this.cells.link(this.rows[position], column);
    }
    return null;
  }

  // The grid is one stop for Tab, and arrows move inside it.
  move(event) {
    const by = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!by || event.altKey || event.metaKey) return;
    event.preventDefault();
    let entry = event.target.closest("td, th");
    while (entry) {
      entry = byId("grid").tBodies[0].rows[entry.parentElement.sectionRowIndex + by[0]]?.cells[entry.cellIndex + by[1]];
      const link = entry?.querySelector("a");
      if (link) return this.focus(link);
    }
  }

  focus(link) {
    byId("grid").querySelector('[tabindex="0"]').tabIndex = -1;
    link.tabIndex = 0;
    link.focus();
  }
}
