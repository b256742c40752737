
// Builds elements. Text reaches the page only through `make`, as text nodes, so it can never become markup.
const byId = (id) => document.getElementById(id);
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]/gu;

function visible(text) {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

// Children that are false, null or empty are left out.
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, visible(String(value)));
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

function option(value, text) {
  return make("option", { value }, text);
}

// A name that may break after an underscore.
function breakable(name) {
  return name.split(/(?<=_)/).flatMap((part) => [part, make("wbr", {})]);
}

function whole(number) {
  return number.toLocaleString("en");
}

function counted(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

// An answer or a unit's value.
function written(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(written).join(", ");
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(6)));
  return String(value);
}

// Previous and Next buttons for a long list. `turnTo` is given the page's number, from 0.
function pager(page, pages, turnTo) {
  if (pages < 2) return "";
  const button = (text, target) => {
    const element = make("button", { type: "button", "data-turn": text }, text);
    element.disabled = target < 0 || target >= pages;
    element.onclick = () => {
      const holder = element.parentElement.parentElement;
      turnTo(target);
      holder.querySelector(`[data-turn="${text}"]`)?.focus(); // the pager has been replaced
    };
    return element;
  };
  const field = make("input", { type: "number", min: 1, max: pages, value: page + 1 });
  field.onchange = () => {
    field.onchange = null; // removing the field makes it report the change again
    turnTo(Math.max(1, Math.min(Math.floor(field.value), pages)) - 1);
  };
  const label = make("label", {}, "Page ", field, ` of ${whole(pages)}`);
  return make("span", { class: "pager" }, button("Previous", page - 1), label, button("Next", page + 1));
}
