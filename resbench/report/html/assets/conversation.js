
// Draws one conversation, or a set's conversations side by side.
function badges(cells, mark) {
  return cells.kinds(mark).map((kind) => make("b", { class: `badge ${kind}` }, `${KINDS[kind].sign} ${KINDS[kind].name}`));
}

// The text, with what the search found marked.
function highlighted(text, pattern) {
  if (!pattern) return [text];
  const pieces = text.split(new RegExp(`(${pattern.source})`, pattern.flags));
  return pieces.map((piece, number) => (number % 2 ? make("mark", {}, piece) : piece));
}

function picture(hash) {
  const image = make("img", { alt: "A picture that the model was shown" });
  unpack(`image-${hash}`).then(
    (source) => (image.src = source),
    (error) => image.replaceWith(error.message),
  );
  return image;
}

function passageElement([kind, caption, content], script, pattern) {
  const text = typeof content === "number" ? script[content] : content;
  const body = kind === "image" ? picture(text) : make("pre", { dir: "auto" }, highlighted(text, pattern));
  return make("div", { class: `passage ${kind}` }, make("h5", {}, caption), body);
}

function turnElement(cells, turn, script, pattern) {
  const facts = turn.facts.map(([name, value]) => make("span", {}, `${name}: `, make("code", {}, value), " "));
  return make(
    "section",
    { class: `turn ${turn.role}` },
    turn.title && make("h4", {}, turn.title),
    turn.passages.map((passage) => passageElement(passage, script, pattern)),
    facts.length && make("p", { class: "reading" }, badges(cells, turn.mark), facts),
  );
}

async function conversationElement(cells, cell, pattern, heading = null) {
  const { turns, script } = await cells.conversation(cell);
  const elements = turns.map((turn) => turnElement(cells, turn, script, pattern));
  return make("article", { class: "conversation" }, heading, elements);
}

function exclusionNote(cells, row) {
  const reasons = cells.excluded[row];
  return reasons && make("p", { class: "excluded-note" }, `This set is excluded from every measure, as ${reasons}.`);
}

async function cellView(cells, row, condition, pattern) {
  const cell = row * cells.width + condition;
  const others = cells.width > 1 && make("a", { href: cells.link(row) }, "All conditions side by side");
  return {
    title: `${cells.rowName(row)} · ${cells.conditions[condition]}`,
    subtitle: [`${cells.place(row).model} `, badges(cells, cells.mark(cell)), others],
    body: [exclusionNote(cells, row), await conversationElement(cells, cell, pattern)],
  };
}

async function setView(cells, row, pattern) {
  const columns = [];
  for (const [condition, name] of cells.conditions.entries()) {
    const cell = row * cells.width + condition;
    if (!cells.mark(cell)) continue;
    const link = make("a", { href: cells.link(row, condition) }, name);
    const heading = make("h3", {}, link, " ", badges(cells, cells.mark(cell)));
    columns.push(await conversationElement(cells, cell, pattern, heading));
  }
  return {
    title: cells.rowName(row),
    subtitle: [`${cells.place(row).model} · ${counted(columns.length, "condition")} side by side`],
    body: [exclusionNote(cells, row), make("div", { class: "side-by-side" }, columns)],
    isWide: columns.length > 1,
  };
}
