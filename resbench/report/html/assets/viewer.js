
// Opens over the page whatever its address names, so that everything has a link and Back closes it.
// The dialog is not modal, because a modal one cannot be printed after the page.
class Viewer {
  #depth = 0; // how many steps of history lead back to the bare page; 0 if the page was opened on a link
  #opener = null;
  #place = null; // the row and condition that are open
  #shownAddress = "";

  constructor(cells, grid) {
    Object.assign(this, { cells, grid });
    addEventListener("hashchange", () => this.arrive());
    addEventListener("keydown", (event) => this.press(event));
    byId("close").onclick = byId("shade").onclick = () => this.close();
    byId("earlier").onclick = () => this.step(-1);
    byId("later").onclick = () => this.step(1);
    this.#depth = history.state?.depth ?? 0;
    this.follow();
  }

  get address() {
    return new URLSearchParams(location.hash.slice(1));
  }

  get isWanted() {
    return this.address.has("scenario") || this.address.has("units");
  }

  arrive() {
    if (this.isWanted && !history.state) {
      const canGoBack = this.#depth > 0 || !byId("viewer").open;
      history.replaceState({ depth: canGoBack ? this.#depth + 1 : 0 }, "");
    }
    this.#depth = history.state?.depth ?? 0;
    this.follow();
  }

  async follow() {
    if (!this.isWanted) return this.hide();
    const hash = location.hash;
    const view = await this.view().catch((error) => ({ title: "This could not be opened", body: [error.message] }));
    if (hash === location.hash) this.show(view ?? { title: "Not found", body: ["This report has nothing at this link."] });
  }

  async view() {
    const { address, cells, grid } = this;
    this.#place = null;
    if (address.has("units")) return unitsView(cells, address.get("units"), address.get("model"), address.get("group"));
    const row = cells.rowAt(address);
    const condition = address.has("condition") ? cells.conditions.indexOf(address.get("condition")) : null;
    if (row < 0 || condition < 0 || (condition !== null && !cells.mark(row * cells.width + condition))) return null;
    this.#place = [row, condition];
    return condition === null ? setView(cells, row, grid.pattern) : cellView(cells, row, condition, grid.pattern);
  }

  show({ title, subtitle = [], body, isWide = false }) {
    const viewer = byId("viewer");
    if (!viewer.open) this.#opener = document.activeElement;
    this.#shownAddress = location.hash;
    byId("viewer-title").textContent = visible(title);
    byId("viewer-subtitle").replaceChildren(make("span", {}, ...subtitle));
    byId("viewer-body").replaceChildren(make("div", {}, body));
    byId("earlier").hidden = byId("later").hidden = !this.#place;
    viewer.classList.toggle("wide", isWide);
    viewer.open = true;
    document.querySelector("main").inert = true;
    byId("viewer-body").scrollTop = 0;
    byId("viewer-body").focus({ preventScroll: true }); // so that the keys scroll it
  }

  hide() {
    if (!byId("viewer").open) return;
    byId("viewer").open = false;
    document.querySelector("main").inert = false;
    const cameFromGrid = this.#opener?.matches("a.cell, th[scope=row] a");
    const link = [...byId("grid").querySelectorAll("a")].find((each) => each.hash === this.#shownAddress);
    if (cameFromGrid && link) this.grid.focus(link);
    else this.#opener?.focus({ preventScroll: true });
  }

  close() {
    if (this.#depth) return history.go(-this.#depth);
    history.replaceState(null, "", location.href.split("#")[0]);
    this.hide();
  }

  step(by) {
    const link = this.#place && this.grid.neighbour(...this.#place, by);
    if (!link) return;
    history.replaceState(history.state, "", link);
    this.follow();
  }

  press(event) {
    if (!byId("viewer").open || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
    if (event.key === "Escape") this.close();
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by) this.step(by);
  }
}
