// The server makes all the HTML. This keeps it fresh, sends forms, and reads the keyboard.

const POLL_MS = 1000;
const SETTLE_MS = 800;
const THE_READERS = ["open", "aria-busy", "style"]; // Attributes that the server knows nothing of.
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

class Refused extends Error {}

async function ask(url, options) {
  const response = await fetch(url, options);
  const text = await response.text();
  if (response.ok) return text;
  throw new Refused(text);
}

const explained = (error) =>
  error instanceof Refused ? error.message : "looprun ui does not answer. Runs go on without it.";
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

// Changing only what differs keeps focus, scroll, selection, open details and typed text.

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.matches("output") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (THE_READERS.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.dataset.source) morphChildren(old, fresh);
}

function morphChildren(parent, fresh) {
  const kind = (node) => (node.id ? `#${node.id}` : node.nodeName);
  const spare = Map.groupBy(parent.childNodes, kind);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(kind(node))?.shift(), node]);
  const kept = new Set();
  for (const node of [...spare.values()].flat()) {
    if (holdsUnsentText(node)) kept.add(node);
    else node.remove();
  }
  for (const node of kept) node.classList.add("outdated");
  let place = parent.firstChild;
  for (const [old, node] of pairs) {
    while (kept.has(place)) place = place.nextSibling;
    if (old && old === place) place = place.nextSibling;
    else parent.insertBefore(old ?? node, place);
    if (old) morph(old, node);
  }
}

const holdsUnsentText = (node) =>
  node.matches?.("[data-question]") && $$("textarea", node).some((field) => field.value);

// Details are fetched when they are opened.

const versions = new WeakMap();

async function fill() {
  const isStale = (box) => versions.get(box) !== box.dataset.version;
  const isShown = (box) => !box.closest("details:not([open])");
  const boxes = $$("details[open] > [data-source]").filter(isStale).filter(isShown);
  await Promise.all(boxes.map(fillOne));
}

async function fillOne(box) {
  const version = box.dataset.version;
  versions.set(box, version);
  try {
    const html = await ask(box.dataset.source);
    if (versions.get(box) === version) morphChildren(box, parsed(html).body);
  } catch (error) {
    versions.delete(box);
    box.textContent = explained(error);
    return;
  }
  await fill();
}

// Live updates

let latest = 0;
let shown = "";
let settled = 0;

async function refresh() {
  const turn = ++latest;
  let html;
  try {
    html = await ask(location.href);
  } catch (error) {
    const why = explained(error);
    Object.assign($("#trouble"), { hidden: why === $("#refusal")?.textContent, textContent: why });
    return;
  }
  $("#trouble").hidden = true;
  if (turn === latest && html !== shown) show(parsed((shown = html)));
  await fill();
}

function show(fresh) {
  const questions = () => $$("[data-question]").map((card) => card.id).join();
  const before = questions();
  document.title = fresh.title;
  for (const part of ["#sections", "#main"]) morph($(part), $(part, fresh));
  if (questions() !== before) settled = performance.now() + SETTLE_MS;
}

async function poll() {
  const started = performance.now();
  await refresh();
  // A large journal is asked less often, so that watching never takes much from the runs.
  const pause = Math.max(POLL_MS, 5 * (performance.now() - started));
  setTimeout(poll, document.hidden ? 10 * pause : pause);
}

// Forms

async function send(form, button) {
  const output = $("output", form);
  if (form.ariaBusy) return;
  // A click that was meant for one question must not answer another that has taken its place.
  if (performance.now() < settled) {
    output.value = "The page has just changed. Read it, and press again.";
    return;
  }
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  form.ariaBusy = "true";
  output.value = "";
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    toast(await ask(button.formAction, { method: "POST", body }));
    form.reset();
    shown = "";
    await refresh();
  } catch (error) {
    output.value = explained(error);
    if (!form.isConnected) toast(output.value);
  } finally {
    form.ariaBusy = null;
  }
}

let toastTimer;

function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 6000);
}

function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(given)}`);
  refresh();
}

let filterTimer;

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "filters") filter(event.target);
  else send(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target.closest(".outdated")) shown = "";
  if (target.form?.id !== "filters") return;
  clearTimeout(filterTimer);
  filterTimer = setTimeout(filter, 150, target.form);
});

// The keyboard. No single key answers a run.

function move(by) {
  const rows = $$("[data-row]").filter((row) => row.checkVisibility());
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = rows.filter((row) => document.activeElement.compareDocumentPosition(row) & side);
  beyond.at(by > 0 ? 0 : -1)?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const control = $$("[data-key]").find((each) => each.dataset.key === key);
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (control?.matches("input")) control.focus();
  else if (control) control.click();
  else return;
  event.preventDefault();
});

$("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  // A cookie, unlike local storage, is still there when the page comes back on another port.
  document.cookie = `looprun-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=strict`;
});

document.addEventListener("toggle", fill, true);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
fill();
setTimeout(poll, POLL_MS);
