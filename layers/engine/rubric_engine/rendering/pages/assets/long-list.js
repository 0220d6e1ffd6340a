// A list that may be too long to draw: its ends and its wanted items are shown, and the rest on request.
"use strict";

const LIST = { whole: 80, opening: 8, ending: 4, neighbours: 2, tooFewToFold: 4, step: 50 };

/**
 * Gives the nodes of a list.
 *
 * items:   those that the page holds, in order, each with its `index` among `count`
 * noun:    what one is called
 * draw:    item => element
 */
function longList(items, { count = items.length, noun, isWanted, draw }) {
  const lacking = (number) => (number > 0 ? [leftOut(plural(number, noun))] : []);
  const lackingAfter = (position) => (items[position + 1]?.index ?? count) - items[position].index - 1;

  function drawn(from, to) {
    return items.slice(from, to).flatMap((item, step) => [draw(item), ...lacking(lackingAfter(from + step))]);
  }

  function gap(from, to) {
    const node = make("div", { className: "gap" });
    const button = (label, nodes) => {
      return make("button", { className: "unfold", onclick: () => replaceButton(node, ...nodes()) }, label);
    };
    const absent = items[to - 1].index + lackingAfter(to - 1) + 1 - items[from].index - (to - from);
    if (to - from <= 2 * LIST.step) {
      return fill(node, button(`Show ${plural(to - from, `more ${noun}`)}`, () => drawn(from, to)), lacking(absent));
    }
    return fill(
      node,
      button(`Show the next ${LIST.step} ↓`, () => [...drawn(from, from + LIST.step), gap(from + LIST.step, to)]),
      make("span", { className: "muted small" }, plural(to - from, `more ${noun}`)),
      button(`Show the previous ${LIST.step} ↑`, () => [gap(from, to - LIST.step), ...drawn(to - LIST.step, to)]),
      lacking(absent),
    );
  }

  const nodes = lacking(items[0]?.index ?? count);
  let next = 0;
  for (const position of positionsShown(items, isWanted)) {
    const isWorthFolding = position - next > LIST.tooFewToFold;
    nodes.push(isWorthFolding ? gap(next, position) : drawn(next, position), drawn(position, position + 1));
    next = position + 1;
  }
  return nodes;
}

function positionsShown(items, isWanted) {
  const positions = [...items.keys()];
  if (items.length <= LIST.whole) return positions;
  const wanted = items.map(isWanted);
  const isAtAnEnd = (position) => position < LIST.opening || position >= items.length - LIST.ending;
  const around = (position) => wanted.slice(Math.max(0, position - LIST.neighbours), position + LIST.neighbours + 1);
  return positions.filter((position) => isAtAnEnd(position) || around(position).includes(true));
}
