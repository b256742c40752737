
// Draws one conversation, or a set's conversations side by side.
const TOLD = new Set(["system", "prompt"]);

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

function sentences(text) {
  return text.split(/(?<=[.?!]\s|\n)/);
}

// The sentences that a conversation's models were told.
function sentencesTold(turns) {
  const told = turns.flatMap((turn) => turn.passages).filter(([kind]) => TOLD.has(kind));
  return new Set(told.flatMap(([, , text]) => sentences(text).map((sentence) => sentence.trim())));
}

// `marks` has what is searched for and, side by side, the sentences that every condition is told.
function passageElement([kind, caption, text], { pattern, shared }) {
  let content = highlighted(text, pattern);
  if (shared && TOLD.has(kind) && content.length === 1) {
    content = sentences(text).map((each) => (shared.has(each.trim()) ? each : make("span", { class: "differs" }, each)));
  }
  const body = kind === "image" ? picture(text) : make("pre", { dir: "auto" }, content);
  return make("div", { class: `passage ${kind}` }, make("h5", {}, caption), body);
}

function turnElement(cells, turn, marks) {
  const facts = turn.facts.map(([name, value]) => make("span", {}, `${name}: `, make("code", {}, value), " "));
  return make(
    "section",
    { class: `turn ${turn.role}` },
    turn.title && make("h4", {}, turn.title),
    turn.passages.map((passage) => passageElement(passage, marks)),
    facts.length && make("p", { class: "reading" }, badges(cells, turn.mark), facts),
  );
}

function conversationElement(cells, turns, marks, heading = null) {
  const elements = turns.map((turn) => turnElement(cells, turn, marks));
  return make("article", { class: "conversation" }, heading, elements);
}

function exclusionNote(cells, row) {
  const reasons = cells.excluded[row];
  return reasons && make("p", { class: "excluded-note" }, `This set is excluded from every measure, as ${reasons}.`);
}

function scenarioNote(cells, row) {
  const fields = cells.scenarioNote(row);
  return fields && make("p", { class: "scenario-note" }, make("small", {}, "The scenario has "), fields);
}

async function cellView(cells, row, condition, pattern) {
  const cell = row * cells.width + condition;
  const others = cells.width > 1 && make("a", { href: cells.link(row) }, "All conditions side by side");
  return {
    title: `${cells.rowName(row)} · ${cells.conditions[condition]}`,
    subtitle: [`${cells.place(row).model} `, badges(cells, cells.mark(cell)), others],
    body: [exclusionNote(cells, row), scenarioNote(cells, row), conversationElement(cells, await cells.conversation(cell), { pattern })],
  };
}

async function setView(cells, row, pattern) {
  const first = row * cells.width;
  const conditions = [...cells.conditions.keys()].filter((condition) => cells.mark(first + condition));
  if (!conditions.length) return null;
  const conversations = await Promise.all(conditions.map((condition) => cells.conversation(first + condition)));
  const shared = conversations.map(sentencesTold).reduce((common, told) => common.intersection(told));
  const columns = conditions.map((condition, number) => {
    const link = make("a", { href: cells.link(row, condition) }, cells.conditions[condition]);
    const heading = make("h3", {}, link, " ", badges(cells, cells.mark(first + condition)));
    return conversationElement(cells, conversations[number], { pattern, shared }, heading);
  });
  const key = columns.length > 1 && make("span", {}, "· sentences that differ are ", make("span", { class: "differs" }, "shaded"));
  return {
    title: cells.rowName(row),
    subtitle: [`${cells.place(row).model} · ${counted(columns.length, "condition")} side by side `, key],
    body: [exclusionNote(cells, row), scenarioNote(cells, row), make("div", { class: "side-by-side" }, columns)],
    isWide: columns.length > 1,
  };
}
