
// A saved figure shows the note and source at its foot, which the page hides.
function saveFigure(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  const [, , width, height] = svg.dataset.whole.split(" ");
  for (const [name, value] of Object.entries({ viewBox: svg.dataset.whole, width, height })) svg.setAttribute(name, value);
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  make("a", { href: URL.createObjectURL(file), download: figure.dataset.file }).click();
}

document.documentElement.classList.add("scripted");
for (const figure of document.querySelectorAll("figure")) figure.querySelector("button").onclick = () => saveFigure(figure);

try {
  const cells = new Cells(await unpack("index"));
  new Viewer(cells, new Grid(cells));
} catch (error) {
  byId("shown").textContent = `The conversations could not be opened: ${error.message}`;
}
