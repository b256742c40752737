
// Reads what explorer.py packed, from inside the page or from files beside it.
const MOST_OPEN_BLOCKS = 12;
const arrived = new Map();
window.resbenchData = (name, text) => arrived.set(name, text);

// A page on file:// may not fetch a file, but may load it as a script.
function packedText(name) {
  const inline = byId(`data-${name}`);
  if (inline) return inline.textContent;
  return new Promise((resolve, reject) => {
    const folder = document.body.dataset.folder;
    const script = make("script", { src: `${folder}/${name}.js` });
    script.onload = () => {
      resolve(arrived.get(name));
      arrived.delete(name);
      script.remove();
    };
    script.onerror = () => reject(new Error(`${folder}/${name}.js is missing. Keep the folder ${folder} beside this page.`));
    document.head.append(script);
  });
}

async function unpack(name) {
  const binary = atob(await packedText(name));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// Each kind of cell has a sign as well as a colour. cells.py gives each a bit of a cell's mark.
const KINDS = {
  correct: { sign: "✓", name: "correct" },
  wrong: { sign: "✗", name: "not correct" },
  invalid: { sign: "?", name: "invalid" },
  refused: { sign: "⊘", name: "refused" },
  truncated: { sign: "…", name: "truncated" },
  out_of_steps: { sign: "↻", name: "out of steps" },
  failed: { sign: "!", name: "failed" },
};

// A row is a set: one scenario, repeat and model. Its cells are its conditions.
class Cells {
  #blocks = new Map();

  constructor(index) {
    Object.assign(this, index);
    this.width = this.conditions.length;
    this.rowCount = this.summaryOf.length / this.width;
  }

  // 0 where the design has no such cell.
  mark(cell) {
    return this.summaries[this.summaryOf[cell]][0];
  }

  // The mark and value of one reading, or by default of the whole cell and the turn that is scored.
  reading(cell, number) {
    const [mark, shown, readings] = this.summaries[this.summaryOf[cell]];
    if (number !== null) return readings[number] ?? [0, null];
    return [mark, readings[shown]?.[1] ?? null];
  }

  kinds(mark) {
    return Object.keys(KINDS).filter((kind) => mark & this.bits[kind]);
  }

  place(row) {
    const set = Math.floor(row / this.models.length);
    const scenario = this.scenarios[Math.floor(set / this.repeats)];
    return { model: this.models[row % this.models.length], scenario, repeat: (set % this.repeats) + 1 };
  }

  // The fields of the row's scenario that the measures read, if there are any.
  scenarioNote(row) {
    return this.scenarioNotes[Math.floor(row / this.models.length / this.repeats)];
  }

  // The row that a link names, or -1.
  rowAt(address) {
    const scenario = this.scenarios.findIndex((id) => id.toWellFormed() === address.get("scenario"));
    const model = this.models.indexOf(address.get("model"));
    const repeat = Number(address.get("repeat") ?? 1);
    if (scenario < 0 || model < 0 || !Number.isInteger(repeat) || repeat < 1 || repeat > this.repeats) return -1;
    return (scenario * this.repeats + repeat - 1) * this.models.length + model;
  }

  // To one cell, or with no condition to all of the row's side by side.
  link(row, condition = null) {
    const { model, scenario, repeat } = this.place(row);
    const address = new URLSearchParams({ scenario, model });
    if (this.repeats > 1) address.set("repeat", repeat);
    if (condition !== null) address.set("condition", this.conditions[condition]);
    return `#${address}`;
  }

  rowName(row) {
    const { scenario, repeat } = this.place(row);
    return this.repeats > 1 ? `${scenario}, repeat ${repeat}` : scenario;
  }

  block(number) {
    if (!this.#blocks.has(number)) {
      if (this.#blocks.size >= MOST_OPEN_BLOCKS) this.#blocks.delete(this.#blocks.keys().next().value);
      this.#blocks.set(number, unpack(`block-${number}`));
    }
    return this.#blocks.get(number);
  }

  // A cell's turns. In a block, a passage may give a place in the cell's script instead of its text.
  async conversation(cell) {
    const number = this.blockStarts.findLastIndex((start) => start <= cell);
    const block = await this.block(number);
    const at = cell - this.blockStarts[number];
    const script = block.scripts[block.scriptOf[at]];
    const filled = ([kind, caption, text]) => [kind, caption, typeof text === "number" ? block.texts[script[text]] : text];
    return block.accounts[block.accountOf[at]].map((turn) => ({ ...turn, passages: turn.passages.map(filled) }));
  }

  // Marks each cell in which the pattern occurs. Gives up, with null, once `goOn` says so.
  async search(pattern, where, goOn) {
    const found = new Uint8Array(this.summaryOf.length);
    if (where === "all" || where === "ids") {
      const size = this.repeats * this.models.length * this.width;
      this.scenarios.forEach((id, number) => pattern.test(id) && found.fill(1, number * size, (number + 1) * size));
    }
    if (where === "ids") return found;
    for (const [number, start] of this.blockStarts.entries()) {
      if (!goOn(number / this.blockStarts.length)) return null;
      if (number + 1 < this.blockStarts.length) this.block(number + 1).catch(() => {}); // loads meanwhile
      searchBlock(await this.block(number), pattern, where, found.subarray(start));
    }
    return found;
  }
}

const FROM_MODELS = new Set(["reply", "discarded", "reasoning", "call"]);

// Cells share texts and accounts, so each of those is searched once.
function searchBlock(block, pattern, where, found) {
  const isWanted = (kind) => !["image", "state"].includes(kind) && (where === "all" || FROM_MODELS.has(kind) === (where === "replies"));
  const inText = block.texts.map((text) => where !== "replies" && text !== null && pattern.test(text));
  const accounts = block.accounts.map((turns) => {
    const texts = turns.flatMap((turn) => turn.passages).filter(([kind]) => isWanted(kind)).map((passage) => passage[2]);
    const matches = texts.some((text) => typeof text === "string" && pattern.test(text));
    return { matches, slots: texts.filter((text) => typeof text === "number") };
  });
  block.accountOf.forEach((number, at) => {
    const { matches, slots } = accounts[number];
    const script = block.scripts[block.scriptOf[at]];
    if (matches || slots.some((slot) => inText[script[slot]])) found[at] = 1;
  });
}
