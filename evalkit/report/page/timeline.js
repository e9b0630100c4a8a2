// A case's calls in the order that it made them. Calls that were under way together have bars that overlap.

function timeline({ calls, lacksTexts }) {
  const isTimed = calls.every(([, , , , start]) => start !== null);
  const end = calls.reduce((latest, [, , , , start, duration]) => Math.max(latest, start + duration), 0);
  const hasBars = isTimed && end > 0;
  return h(
    "div.timeline",
    hasBars && h("div.call.scale.dim.small", h("div.track", h("span", "0"), h("span", milliseconds(end)))),
    listing(h("div"), calls, (call) => callRow(call, hasBars && end)),
    !isTimed && calls[0][5] !== null && h("p.dim.small", "Real time had a part in this case, so its calls have no start times."),
    lacksTexts && h("p.dim.small", "The texts of these calls are left out, to keep the report small. Run: evalkit show"),
  );
}

const milliseconds = (value) => `${figure(value)} ms`;

function callRow([engine, name, outcome, size, start, duration, details = {}], end) {
  const { model, tokens, inside = [], tools = [], sent, received } = details;
  const isFine = /^([23]\d\d|returned)$/.test(outcome);
  const facts = [duration !== null && milliseconds(duration), tokens ?? (size > 0 && `${figure(size)} bytes`)];
  const said = (label, ...content) => [h("dt.dim", label), h("dd.text", content)];
  return h(
    `div.call.${isFine ? (model ? "new" : "flat") : "warn"}`,
    h("div.name", h("b", h("bdi", engine)), " ", h("span.mono", name)),
    end > 0 && callBar(start, duration, end),
    h(
      "div.facts.small.dim",
      h(`span.badge.${isFine ? "flat" : "warn"}`, outcome),
      ` ${facts.filter(Boolean).join(" · ")}`,
      model && [" · ", h("bdi", model)],
    ),
    (sent || received || inside.length > 0 || tools.length > 0) &&
      h(
        "dl.small",
        sent && said("sent", sent),
        received && said("answer", received),
        inside.map((text) => said("model", text)),
        tools.map(([tool, args]) => said("tool", h("code", h("b.toned", h("bdi", tool)), " ", args))),
      ),
  );
}

function callBar(start, duration, end) {
  const bar = h("div.bar");
  Object.assign(bar.style, { left: `min(${(100 * start) / end}%, 100% - 3px)`, width: `${(100 * duration) / end}%` });
  return Object.assign(h("div.track", bar), { title: `from ${figure(start)} to ${milliseconds(start + duration)}` });
}
