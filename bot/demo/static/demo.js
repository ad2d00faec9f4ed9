import { drawBlocks, drawInput, make } from "./blocks.js";

const HINTS = [
  "/flaky status test_mem_leak",
  "/disable test test_mem_leak_from_save_for_bw on rocm",
  "/enable test_mem_leak_from_save_for_bw",
  "/disable",
  "/flaky top",
  "/flaky help",
];
const byId = (id) => document.getElementById(id);
const drawn = {};
const unfolded = new Set();

async function act(action, given = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(given) };
  const answer = await (await fetch(`do/${action}`, request)).json();
  byId("problem").textContent = answer.error ?? "";
  return answer;
}

// Redraws only what changed, so that scrolling and selections survive.
function whenChanged(name, value, draw) {
  const text = JSON.stringify(value);
  if (drawn[name] !== text) draw(value);
  drawn[name] = text;
}

function drawChat(chat, users) {
  const author = users[chat.metadata.by];
  const place = chat.only_for ? "Only visible to you" : chat.channel.startsWith("D") ? "Direct message" : chat.thread_ts ? "In the test's thread" : "";
  return make("article", { className: `chat ${chat.only_for ? "private" : ""} ${author ? "person" : ""}` },
    author && make("button", { className: "shortcut", onclick: () => act("shortcut", { ts: chat.ts }) }, "Find tests in this"),
    make("b", {}, author ?? "flakeward"), " ", make("span", { className: "small" }, place),
    chat.blocks.length
      ? drawBlocks(chat.blocks, users, (button) => act("press", { button, ts: chat.ts }))
      : make("div", {}, chat.text));
}

function drawChats(chats, users) {
  const feed = byId("chats");
  const follows = feed.children.length && (chats.length > feed.children.length || feed.scrollHeight - feed.scrollTop < feed.clientHeight + 40);
  feed.replaceChildren(...chats.map((chat) => drawChat(chat, users)));
  if (follows) feed.scrollTop = feed.scrollHeight;
}

function drawIssue(issue) {
  const state = issue.state === "open" ? "closed" : "open";
  const visible = (text) => (text ?? "").replace(/<!--.*?-->/gs, "").trim();
  const ontoggle = (event) => (event.target.open ? unfolded.add(issue.number) : unfolded.delete(issue.number));
  return make("details", { id: `issue-${issue.number}`, open: unfolded.has(issue.number), ontoggle },
    make("summary", {}, make("span", { className: `state ${issue.state}` }, issue.state), `#${issue.number} ${issue.title}`),
    make("p", {}, issue.labels.map((label) => [make("span", { className: "label" }, label), " "])),
    make("button", { onclick: () => act("set-state", { number: issue.number, state }) }, state === "open" ? "Reopen issue" : "Close issue"),
    [issue, ...issue.comments].map((post) => [make("div", { className: "small" }, post.author), make("pre", {}, visible(post.body))]));
}

function drawModal(view) {
  const dialog = byId("modal");
  if (!view) return dialog.close();
  const search = async (action_id, text) => (await act("search", { action_id, text })).options;
  const inputs = view.blocks.map((block) => ({ block, error: make("div", { className: "error" }), ...drawInput(block.element, search) }));
  const submit = async () => {
    const values = Object.fromEntries(inputs.map((input) => [input.block.element.action_id, input.read()]));
    const { errors } = await act("submit", { values });
    for (const input of inputs) input.error.textContent = errors[input.block.block_id] ?? "";
  };
  dialog.replaceChildren(make("div", {},
    make("h2", {}, view.title.text),
    inputs.map(({ block, nodes, error }) => [
      make("label", { htmlFor: block.element.action_id }, block.label.text, block.optional && make("span", { className: "small" }, " (optional)")),
      nodes, error]),
    make("div", { className: "row" },
      make("button", { onclick: () => act("cancel") }, view.close.text),
      make("button", { className: "primary", onclick: submit }, view.submit.text))));
  dialog.showModal();
}

function drawDisabled(tests) {
  const items = tests.map((test) => make("li", {}, make("code", {}, test.name || `all of ${test.suite || test.file}`), ` ${test.mode}`));
  byId("disabled").replaceChildren(...(items.length ? items : [make("li", {}, "Nothing is disabled.")]));
}

async function refresh() {
  try {
    const state = await (await fetch("state")).json();
    const list = await (await fetch(`disabled?platforms=${byId("platform").value}`)).json();
    whenChanged("chats", state.chats, (chats) => drawChats(chats, state.users));
    whenChanged("issues", state.issues, (issues) =>
      byId("issues").replaceChildren(...(issues.length ? issues.map(drawIssue) : ["None yet."])));
    whenChanged("home", state.home?.blocks ?? [], (blocks) =>
      byId("home").replaceChildren(...drawBlocks(blocks, state.users, (button) => act("press", { button }))));
    whenChanged("modal", state.modal, drawModal);
    whenChanged("disabled", list.tests ?? [], drawDisabled);
  } catch {
    byId("problem").textContent = "The demo has stopped. Run flakeward demo again, and reload.";
  }
  setTimeout(refresh, 250);
}

byId("hints").append(...HINTS.map((text) => make("button", { type: "button", onclick: () => act("type", { text }) }, text)));
for (const tab of ["channel-tab", "home-tab"]) {
  byId(tab).onclick = () => {
    const home = tab === "home-tab";
    byId("home").hidden = !home;
    byId("chats").hidden = byId("composer").hidden = home;
    byId("home-tab").ariaPressed = home;
    byId("channel-tab").ariaPressed = !home;
    if (home) act("home");
  };
}
byId("skip").onclick = () => act("skip-a-day");
byId("modal").oncancel = () => act("cancel");
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (byId("command").value.trim()) act("type", { text: byId("command").value.trim() });
  byId("command").value = "";
};
// A link to an issue unfolds it here, since the stand-in has no pages of its own.
document.addEventListener("click", (event) => {
  const issue = byId(`issue-${event.target.href?.match(/\/issues\/(\d+)$/)?.[1]}`);
  if (!issue) return;
  event.preventDefault();
  issue.open = true;
  issue.scrollIntoView();
});
refresh();
