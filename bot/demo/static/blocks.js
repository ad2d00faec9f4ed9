// Draws Block Kit roughly as Slack does. Text is only ever set as text.

export function make(tag, attributes = {}, ...children) {
  const element = Object.assign(document.createElement(tag), attributes);
  element.append(...children.flat(Infinity).filter((child) => child));
  return element;
}

function leaf(item, users) {
  if (item.type === "link") return make("a", { href: item.url, target: "_blank" }, item.text);
  if (item.type === "user") return make("span", { className: "mention" }, "@" + (users[item.user_id] ?? item.user_id));
  if (item.type === "date") {
    const shown = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
    return new Date(item.timestamp * 1000).toLocaleString([], shown);
  }
  return make(item.style?.code ? "code" : item.style?.bold ? "b" : "span", {}, item.text);
}

function chart(block) {
  const series = block.chart.series;
  const totals = block.chart.axis_config.categories.map((_, at) => series.reduce((sum, s) => sum + s.data[at].value, 0));
  const bars = totals.map((total, at) => {
    const bar = make("i");
    bar.style.height = `${(50 * total) / Math.max(...totals, 1)}px`;
    return make("div", {}, total ? String(total) : "", bar, series[0].data[at].label);
  });
  return [make("b", {}, block.title), make("div", { className: "chart" }, bars)];
}

export function drawBlocks(blocks, users, press) {
  const kinds = {
    header: (block) => make("h3", {}, block.text.text),
    divider: () => make("hr"),
    context: (block) => block.elements.map((element) => element.text),
    data_visualization: chart,
    actions: (block) =>
      block.elements.map((button) =>
        make("button", { className: button.style ?? "", onclick: () => press(button) }, button.text.text)),
    rich_text: (block) =>
      block.elements.map((section) =>
        make(section.type === "rich_text_section" ? "div" : "pre", {}, section.elements.map((item) => leaf(item, users)))),
  };
  return blocks.map((block) => make("div", { className: `block ${block.type}` }, kinds[block.type](block)));
}

function choices(element, type) {
  const boxes = element.options.map((option) =>
    make("input", { type, name: element.action_id, checked: option.value === element.initial_option?.value }));
  const chosen = () => element.options.filter((_, at) => boxes[at].checked);
  return {
    nodes: boxes.map((box, at) => make("label", { className: "choice" }, box, " ", element.options[at].text.text)),
    read: () => (type === "radio" ? { selected_option: chosen()[0] } : { selected_options: chosen() }),
  };
}

function searchBox(element, search) {
  let found = [];
  const results = make("select", { size: 4, hidden: true, ariaLabel: "Matches" });
  const box = make("input", { type: "text", id: element.action_id, placeholder: element.placeholder.text, autocomplete: "off" });
  box.oninput = async () => {
    const typed = box.value;
    const options = typed.length >= element.min_query_length ? await search(element.action_id, typed) : [];
    if (typed !== box.value) return;
    found = options;
    results.replaceChildren(...found.map((o) => make("option", {}, `${o.text.text} — ${o.description?.text ?? ""}`)));
    results.hidden = !found.length;
    results.selectedIndex = 0;
  };
  return { nodes: [box, results], read: () => ({ selected_option: found[results.selectedIndex] }) };
}

// Gives the input's nodes, and a function that reads it as Slack would report it.
export function drawInput(element, search) {
  if (element.type === "external_select") return searchBox(element, search);
  if (element.options) return choices(element, element.type === "multi_static_select" ? "checkbox" : "radio");
  const box = make("input", { type: "text", id: element.action_id, maxLength: element.max_length });
  return { nodes: [box], read: () => ({ value: box.value }) };
}
