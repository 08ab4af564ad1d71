// Draws the graph and the two long lists. Users' text goes in as text nodes only, and the page's policy refuses markup.
"use strict";

const { change, causes, meanings, stages, workloads } = JSON.parse(document.getElementById("lists").textContent);

const PAGE = 25;
const MOST_PRINTED = 500;
const MOST_KINDS = 6;
const MOST_BRANCHES = 3;
const MOST_MEMBERS = 10;
const MOST_COMMANDS = 3;
const OPEN_CAUSES = 2;
const MARKS = {
  passes: ["✓", "passes"],
  partly: ["~", "passes what could be checked"],
  stops: ["✕", "stops here"],
  disrupts: ["!", "disrupted"],
  changes: ["≠", "runs differently"],
  unknown: ["?", "lacks a fact"],
  unchecked: ["–", "not checked"],
  unreached: ["·", "not reached"],
  absent: ["", "does not exist yet"],
};

const find = (selector) => document.querySelector(selector);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const family = (cause) => [cause, ...cause.consequences.flatMap(family)];

// `spec` is a tag with its classes, as in "p.hint". Empty children are left out.
function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  children.flat().filter(Boolean).forEach((child) => element.append(child));
  return element;
}

function button(label, onclick) {
  return Object.assign(make("button", label), { type: "button", onclick });
}

const badge = (outcome) => make(`span.badge.${outcome}`, outcome.replace("-", " "));

// Filters

const controls = { search: find("#search"), outcome: find("#outcome"), stage: find("#stage"), namespace: find("#namespace") };
let wanted;

function readFilters() {
  const { search, outcome, stage, namespace } = controls;
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  wanted = { words, outcome: outcome.value, stage: stage.value, namespace: namespace.value };
}

const allows = (name, values) => !wanted[name] || values.includes(wanted[name]);

// The words that `texts` lacks. `owner` remembers them in lower case.
function missing(words, owner, texts) {
  if (words.length === 0) return words;
  owner.searched ??= texts().flat(2).join("\n").toLowerCase();
  return words.filter((word) => !owner.searched.includes(word));
}

function matchingMembers(cause) {
  if (!allows("outcome", [cause.outcome]) || !allows("stage", [cause.stage])) return [];
  const rest = missing(wanted.words, cause, () => [cause.code, cause.message, cause.reasons, cause.fixes]);
  const hasRest = (member) => missing(rest, member, () => [member.name, member.place, member.from]).length === 0;
  return cause.members.filter((member) => allows("namespace", [member.namespace]) && hasRest(member));
}

const matchesCause = (cause) => matchingMembers(cause).length > 0 || cause.consequences.some(matchesCause);

function matchesWorkload(it) {
  const isAllowed = allows("outcome", it.outcomes) && allows("stage", it.stages) && allows("namespace", [it.namespace]);
  return isAllowed && missing(wanted.words, it, () => [it.name, it.codes]).length === 0;
}

function offer(select, values) {
  [...new Set(values)].filter(Boolean).sort().forEach((value) => select.append(new Option(value, value)));
}

// The graph

const size = (groups) => groups.reduce((sum, cause) => sum + cause.members.length + cause.takesDown, 0);

// A list of the first `most` items, and a count of the findings in the others.
function branches(items, most, draw) {
  if (items.length === 0) return null;
  const shown = items.length === most + 1 ? items.length : most;
  const rest = size(items.slice(shown).flat());
  const more = rest > 0 && make("li", make("div.node.rest", `and ${counted(rest, "more finding")}`));
  return make("ul", items.slice(0, shown).map(draw), more);
}

function objectBranch(cause) {
  const isRoot = cause.rank !== undefined;
  const example = cause.members.length > 1 && `${cause.members[0].name}, …`;
  const detail = [!isRoot && `taken down: ${cause.code}`, example].filter(Boolean).map((text) => make("span", text));
  const node = make(`${isRoot ? "a" : "div"}.node.object.${cause.outcome}`, make("b", cause.subject), detail);
  return make("li", isRoot ? linked(node, cause.rank) : node, branches(cause.consequences, MOST_BRANCHES, objectBranch));
}

// Root causes of one kind share a branch.
function kindBranch(groups) {
  const [{ outcome, code }] = groups;
  const node = make(`div.node.kind.${outcome}`, badge(outcome), make("b", code), make("span", meanings[code]));
  return make("li", node, branches(groups, MOST_BRANCHES, objectBranch));
}

function drawGraph() {
  const kinds = new Map();
  for (const cause of causes.filter((it) => !["advice", "at-risk", "already-broken"].includes(it.outcome))) {
    const kind = `${cause.outcome} ${cause.code}`;
    if (!kinds.has(kind)) kinds.set(kind, []);
    kinds.get(kind).push(cause);
  }
  if (kinds.size === 0) return;
  const origin = make("div.node.origin", make("span", "The change"), make("b", change));
  const tree = make("div.tree", origin, branches([...kinds.values()], MOST_KINDS, kindBranch));
  find("#graph").append(make("div.panel.padded", tree));
  find("#graph").hidden = false;
}

// Root causes

function linked(anchor, rank) {
  anchor.href = `#cause-${rank + 1}`;
  anchor.onclick = (event) => {
    event.preventDefault();
    reveal(rank);
  };
  return anchor;
}

function reveal(rank) {
  if (!matchesCause(causes[rank])) clearFilters();
  const card = causeList.include(causes[rank]);
  card.open = true;
  card.querySelector("summary").focus();
  card.scrollIntoView();
}

async function copy(text, source, control) {
  const label = control.textContent;
  try {
    await navigator.clipboard.writeText(text);
    control.textContent = "Copied";
  } catch {
    // Plain HTTP has no clipboard, so the text is left selected.
    if (source.tagName === "PRE") source.textContent = text;
    getSelection().selectAllChildren(source);
    control.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  control.onblur = () => (control.textContent = label.startsWith("Copy") ? label : "Copy");
}

function copyable(source, text, label = "Copy") {
  const control = button(label, () => copy(text, source, control));
  control.setAttribute("aria-live", "polite");
  return make("div.copyable", source, control);
}

const term = (label, ...content) => [make("dt", label), make("dd", ...content)];

function memberList(members) {
  const list = make("ul.members");
  const line = (it) => make("li", it.name, " ", make("span.aside", [it.place, it.from].filter(Boolean).join(" · ")));
  const more = button("", () => extend(MOST_PRINTED));
  function extend(count) {
    list.append(...members.slice(list.children.length, list.children.length + count).map(line));
    more.textContent = `and ${number(members.length - list.children.length)} more`;
    more.hidden = list.children.length === members.length;
  }
  more.className = "rest";
  extend(MOST_MEMBERS);
  return [list, more];
}

function commandTerms(cause, members) {
  const commands = [...new Set(members.flatMap((member) => member.commands))];
  if (commands.length === 0) return [];
  const rest = commands.length - MOST_COMMANDS;
  const shown = [...commands.slice(0, MOST_COMMANDS), ...(rest > 0 ? [`# and ${number(rest)} more`] : [])];
  const label = commands.length > 1 ? `Copy all ${number(commands.length)}` : "Copy";
  const caution = make("p.aside", "Not yet rehearsed: ", make("code", "kube-rehearse fix"), " proves it first.");
  const warnings = cause.warnings.slice(0, MOST_MEMBERS).flatMap(([name, text]) => term(name, text));
  return [...term("command", copyable(make("pre", shown.join("\n")), commands.join("\n"), label), caution), ...warnings];
}

function particulars(cause) {
  const matching = matchingMembers(cause);
  const members = matching.length > 0 ? matching : cause.members;
  const [first] = cause.members;
  const isOne = cause.members.length === 1;
  const quotation = cause.quotation.length > 0 && make("pre", cause.quotation.join("\n"));
  return make(
    "dl",
    term(cause.stage, make("code.message", cause.message)),
    cause.reasons.flatMap(([name, text]) => term(name, text)),
    !isOne && term("on", memberList(members)),
    first.place && (isOne || quotation) && term(isOne ? "at" : "first at", make("code", first.place), quotation),
    isOne && first.from && term("from", first.from),
    cause.fixes.flatMap(([name, text]) => term(name, copyable(make("span", text), text))),
    commandTerms(cause, members),
  );
}

function consequenceList(cause) {
  const matching = cause.consequences.filter(matchesCause);
  const consequences = matching.length > 0 ? matching : cause.consequences;
  if (consequences.length === 0) return null;
  const list = make("div.consequences", make("h3", "It takes down"));
  let shown = 0;
  const more = button("", () => extend(MOST_PRINTED));
  function extend(count) {
    more.before(...consequences.slice(shown, (shown += count)).map((it) => card(it, false)));
    more.textContent = `and ${number(consequences.length - shown)} more`;
    more.hidden = shown >= consequences.length;
  }
  more.className = "rest";
  list.append(more);
  extend(MOST_MEMBERS);
  return list;
}

// Its body is drawn when it is first opened.
function card(cause, isOpen) {
  const notes = [cause.when, !cause.certain && cause.outcome !== "unknown" && "not certain"].filter(Boolean).join(", ");
  const title = make("span.title", make("b", cause.subject), " ", cause.isBrief && `${cause.message} `, notes && make("span.aside", notes));
  const toll = cause.takesDown > 0 && make("span.toll", `takes down ${number(cause.takesDown)}`);
  const summary = make("summary", badge(cause.outcome), title, toll, make("code.aside", cause.code));
  const details = make(`details.cause.${cause.outcome}`, summary);
  details.fill = () => details.children.length === 1 && details.append(make("div.body", particulars(cause), consequenceList(cause)));
  details.ontoggle = details.fill;
  if (cause.rank !== undefined) details.id = `cause-${cause.rank + 1}`;
  if (isOpen) open(details);
  return details;
}

function open(details) {
  details.fill?.();
  details.open = true;
}

// Workloads

function mark(name, moment) {
  const [sign, words] = MARKS[name];
  const element = make(`span.mark.${name}`, sign);
  element.title = moment ? `${moment}: ${words}` : words;
  element.setAttribute("role", "img");
  element.setAttribute("aria-label", element.title);
  return element;
}

function workloadRow(it) {
  const name = it.cause === null ? it.name : linked(make("a", it.name), it.cause);
  const accepted = it.isAccepted && make("span.badge", "accepted");
  const heading = make("th", name, " ", it.outcomes[0] && badge(it.outcomes[0]), " ", accepted);
  heading.scope = "row";
  const cell = (stage, index) => {
    const element = make("td", mark(it.today?.[index] ?? "absent", "today"), mark(it.after[index], "after"));
    element.dataset.stage = stage;
    return element;
  };
  return make("tr", heading, stages.map(cell));
}

// A list that draws one page of its matches at a time.
function pagedList(section, noun, items, matches, draw) {
  const [holder, status, more] = [".items", ".paging span", ".paging button"].map((it) => section.querySelector(it));
  let [matching, drawn] = [[], new Map()];
  function add(item, index) {
    if (!drawn.has(item)) drawn.set(item, draw(item, index));
    return holder.appendChild(drawn.get(item));
  }
  function tell() {
    const filtered = matching.length < items.length ? `, filtered from ${number(items.length)}` : "";
    const part = drawn.size < matching.length ? `Showing ${number(drawn.size)} of ` : "";
    status.textContent = `${part}${counted(matching.length, noun)}${filtered}`;
    more.hidden = drawn.size >= matching.length;
  }
  function extend(count) {
    const added = matching.filter((item) => !drawn.has(item)).slice(0, count).map(add);
    tell();
    return added;
  }
  more.onclick = () => extend(4 * PAGE)[0].querySelector("summary, a")?.focus();
  return {
    refresh() {
      [matching, drawn] = [items.filter(matches), new Map()];
      holder.replaceChildren();
      extend(PAGE);
    },
    extendTo: (count) => extend(Math.max(0, count - drawn.size)),
    // Out of turn, so that a link to the last cause need not draw all the others.
    include(item) {
      const element = drawn.get(item) ?? add(item);
      tell();
      return element;
    },
  };
}

let isFirstPage = false;
// The defects behind an advised patch are only in its card's body.
const startsOpen = (cause, index) =>
  cause.code === "patch-advised" || (index < OPEN_CAUSES && !cause.isBrief && cause.outcome !== "advice");
const drawCause = (cause, index) => card(cause, isFirstPage && startsOpen(cause, index));
const causeList = pagedList(find("#causes"), "root cause", causes, matchesCause, drawCause);
const workloadList = pagedList(find("#workloads"), "workload", workloads, matchesWorkload, workloadRow);

function refresh() {
  readFilters();
  isFirstPage = true;
  causeList.refresh();
  isFirstPage = false;
  workloadList.refresh();
}

function clearFilters() {
  Object.values(controls).forEach((control) => (control.value = ""));
  refresh();
}

// Paper cannot be clicked, so everything is opened for it, and closed again afterwards.
function openForPrint() {
  [causeList, workloadList].forEach((list) => list.extendTo(MOST_PRINTED));
  const opened = [];
  for (let closed; (closed = [...document.querySelectorAll("details:not([open])")]).length > 0; opened.push(closed)) {
    closed.forEach(open);
  }
  addEventListener("afterprint", () => opened.flat().forEach((details) => (details.open = false)), { once: true });
}

function start() {
  causes.forEach((cause, rank) => (cause.rank = rank));
  const groups = causes.flatMap(family);
  offer(controls.stage, groups.map((cause) => cause.stage));
  offer(controls.namespace, [...groups.flatMap((cause) => cause.members), ...workloads].map((it) => it.namespace));
  find(".stages thead tr").append(...stages.map((stage) => Object.assign(make("th", stage), { scope: "col" })));
  find(".legend").append(...Object.entries(MARKS).map(([name, [, words]]) => make("li", mark(name), words)));
  drawGraph();
  refresh();

  const form = find("#filters");
  form.oninput = refresh;
  form.onreset = clearFilters;
  form.onsubmit = (event) => event.preventDefault();
  addEventListener("beforeprint", openForPrint);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    controls.search.focus();
  });
  document.querySelectorAll(".scripted").forEach((element) => (element.hidden = false));
  find("#as-text").remove();
}

start();
