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
 * @param {HTMLTemplateElement} template
 * @param {Record<string, unknown>} scope
 */
function fillTemplate(template, scope) {
  const copy = document.importNode(template.content, true);
  for (const child of [...copy.children]) fillElement(child, scope);
  return copy;
}

/**
 * @param {Record<string, unknown>} scope
 * @param {string} path
 * @returns {unknown}
 */
function lookUp(scope, path) {
  const [name, field] = path.split(".");
  return /** @type {Record<string, unknown>} */ (scope[name])[field];
}

/**
 * Values enter only as text nodes and attribute values, and are never scanned for placeholders.
 * @param {Element} element
 * @param {Record<string, unknown>} scope
 */
function fillElement(element, scope) {
  const loop = element.getAttribute("data-each");
  if (loop) {
    element.removeAttribute("data-each");
    for (const item of /** @type {unknown[]} */ (lookUp(scope, loop))) {
      const copy = /** @type {Element} */ (element.cloneNode(true));
      element.before(copy);
      fillElement(copy, { ...scope, [loop.split(".")[1]]: item });
    }
    element.remove();
    return;
  }
  const needed = element.getAttribute("data-if") ?? element.getAttribute("data-text");
  const value = needed ? lookUp(scope, needed) : true;
  if (!value || (Array.isArray(value) && !value.length)) {
    element.remove();
    return;
  }
  /** @param {string} text */
  const filled = (text) =>
    text.replace(/\$\{([\w.]+)\}/g, (_, path) => String(lookUp(scope, path)));
  for (const { name, value: text } of [...element.attributes]) {
    if (text.includes("${")) element.setAttribute(name.replace(/^data-bind-/, ""), filled(text));
  }
  for (const child of [...element.childNodes]) {
    if (child instanceof Element) fillElement(child, scope);
    else if (child.nodeValue?.includes("${")) child.nodeValue = filled(child.nodeValue);
  }
  if (element.hasAttribute("data-text")) showProse(element, /** @type {Prose} */ (value));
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
