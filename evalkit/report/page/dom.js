"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Strings become text nodes here and nowhere else, so nothing in the report is ever read as markup.
function fill(node, children) {
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

// Makes an element, as in h("span.dim.small", "text", child, [children]).
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

function replace(node, ...children) {
  node.replaceChildren();
  return fill(node, children);
}

function chip(label, tone, isPressed, onclick) {
  const node = Object.assign(h(`button.chip.${tone}`, label), { onclick });
  node.setAttribute("aria-pressed", isPressed);
  return node;
}

const isQuality = (suite, metric) => report.metricKinds[suite][metric]?.isQuality;
const fullName = (item) => `${item.suite}/${item.id}`;
const address = (item) => `#${new URLSearchParams({ suite: item.suite, case: item.id })}`;
const figure = new Intl.NumberFormat("en", { maximumFractionDigits: report.decimals }).format;
const signed = (value) => (value < 0 ? "−" : "+") + figure(Math.abs(value));

// Returns the class that colours a metric's change.
function toneOf(suite, metric, change) {
  if (!change) return "flat";
  const better = report.metricKinds[suite][metric]?.better;
  if (!better) return "warn";
  const direction = change > 0 ? "higher" : "lower";
  return direction === better ? "good" : "bad";
}

// Sets the parts of one of evalkit's own sentences that stand between backticks as code.
const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
