// Finding elements, and filling the templates that the row macro wrote.

const FOLD_FROM_PIXELS = 170;

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(root, selector, type) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`The page has no ${selector}`);
  return found;
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
function findAll(root, selector) {
  return [...root.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * @typedef {Record<string, any>} Scope
 * @typedef {(parent: Node, scope: Scope) => void} Builder
 */

/** @type {Map<HTMLTemplateElement, Builder[]>} */
const builders = new Map();

/**
 * A template is read once, into functions that build it; a filter draws a page of rows at a time.
 * @param {HTMLTemplateElement} template
 * @param {Scope} scope
 */
function fillTemplate(template, scope) {
  const parts = builders.get(template) ?? [...template.content.children].map(builderOf);
  builders.set(template, parts);
  const fragment = document.createDocumentFragment();
  for (const build of parts) build(fragment, scope);
  return fragment;
}

/**
 * @param {string} path
 * @returns {(scope: Scope) => any}
 */
function getterOf(path) {
  const [name, field] = path.split(".");
  return (scope) => scope[name][field];
}

/**
 * @param {string} text With `${path}` placeholders.
 * @returns {(scope: Scope) => string}
 */
function fillerOf(text) {
  const parts = text
    .split(/\$\{([\w.]+)\}/)
    .map((part, at) => (at % 2 ? getterOf(part) : () => part));
  return (scope) => parts.reduce((filled, part) => filled + part(scope), "");
}

/**
 * Values enter only as text nodes and attribute values, and are never scanned for placeholders.
 * @param {Node} node
 * @returns {Builder}
 */
function builderOf(node) {
  if (!(node instanceof Element)) {
    const fill = fillerOf(node.nodeValue ?? "");
    return (parent, scope) => parent.appendChild(document.createTextNode(fill(scope)));
  }
  const build = elementBuilder(node);
  const { each, if: needed, text } = /** @type {HTMLElement} */ (node).dataset;
  if (each) {
    const [items, name] = [getterOf(each), each.split(".")[1]];
    return (parent, scope) => {
      for (const item of items(scope)) build(parent, { ...scope, [name]: item });
    };
  }
  const path = needed ?? text;
  if (!path) return build;
  const get = getterOf(path);
  return (parent, scope) => {
    const value = get(scope);
    if (!value || value.length === 0) return;
    const element = build(parent, scope);
    if (text) showProse(element, value);
  };
}

/**
 * @param {Element} model
 * @returns {(parent: Node, scope: Scope) => Element}
 */
function elementBuilder(model) {
  const bare = document.importNode(model, false);
  const bound = [...model.attributes].filter(({ value }) => value.includes("${"));
  for (const name of ["data-each", "data-if", "data-text", ...bound.map((each) => each.name)]) {
    bare.removeAttribute(name);
  }
  const attributes = bound.map(({ name, value }) => ({
    name: name.replace(/^data-bind-/, ""),
    fill: fillerOf(value),
  }));
  const children = [...model.childNodes].map(builderOf);
  return (parent, scope) => {
    const element = /** @type {Element} */ (bare.cloneNode());
    for (const { name, fill } of attributes) element.setAttribute(name, fill(scope));
    for (const build of children) build(element, scope);
    return parent.appendChild(element);
  };
}

/**
 * The only HTML that scripts insert is what markdown-it made when the report was built.
 * @param {Element} element
 * @param {Prose} text
 */
function showProse(element, text) {
  if (Array.isArray(text)) {
    element.classList.add("markdown");
    element.innerHTML = text[1];
  } else {
    element.textContent = text;
  }
}

/**
 * Goes by height, since a text that is long in one column of three is short across the page.
 * @param {Element} root Already in the document.
 */
function foldLongTexts(root) {
  const long = findAll(root, ".text").filter((text) => text.offsetHeight > FOLD_FROM_PIXELS);
  for (const text of long) addFold(text);
}

/** @param {Element} element */
function addFold(element) {
  const toggle = document.createElement("button");
  const flip = () => {
    const folded = element.classList.toggle("folded");
    toggle.textContent = folded ? "Show more" : "Show less";
    toggle.setAttribute("aria-expanded", String(!folded));
  };
  toggle.type = "button";
  toggle.className = "small unfold";
  toggle.addEventListener("click", flip);
  flip();
  element.after(toggle);
}
