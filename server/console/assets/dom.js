// Builds the page. A string is only ever a text node or an attribute's value, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes `parent` hold `children`, but keeps the elements that it can, and with them the focus,
 * the selection and the scrolling. New elements may be dropped, so they must have no listeners.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const [old, wanted] = [[...parent.childNodes], nodes(children)];
  old.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, index) => (old[index] ? morph(old[index], node) : parent.append(node)));
}

/** @param {ChildNode} old @param {Node} wanted */
function morph(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (!(old instanceof Element && wanted instanceof Element && old.tagName === wanted.tagName)) {
    return old.replaceWith(wanted);
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  update(old, [...wanted.childNodes]);
}

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  nodes(children).forEach((node) => element.append(node));
  return element;
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child == null || child === false) return [];
  return [child instanceof Node ? child : new Text(`${child}`)];
}
