// A list that may be too long to draw: its ends and its wanted items are shown, and the rest on request.
import { type ComponentChildren, Fragment } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../format";

const LIST = { whole: 80, opening: 8, ending: 4, neighbours: 2, tooFewToFold: 4, step: 50 };

interface Props<Item> {
  /** Those that the page holds, in order. */
  items: Item[];
  /** How many the subject has, and an item's place among them, if the page may lack some. */
  count?: number;
  indexOf?: (item: Item) => number;
  noun: string;
  isWanted: (item: Item) => boolean;
  draw: (item: Item) => ComponentChildren;
}

export function LongList<Item>({ items, count = items.length, indexOf, noun, isWanted, draw }: Props<Item>) {
  const [opened, setOpened] = useState<[number, number][]>([]);
  const keepFocusAt = useFocusInPlace();
  const indexes = items.map((item, position) => indexOf?.(item) ?? position);
  const lackingIn = (from: number, to: number) => (indexes[to] ?? count) - (indexes[from] ?? 0) - (to - from);

  function gap(from: number, to: number) {
    const button = (label: string, range: [number, number]) => (
      <button
        class="unfold"
        onClick={({ currentTarget }) => {
          keepFocusAt(currentTarget.parentElement);
          setOpened([...opened, range]);
        }}
      >
        {label}
      </button>
    );
    const more = plural(to - from, `more ${noun}`);
    return (
      <div class="gap" key={`gap ${from}`}>
        {to - from <= 2 * LIST.step ? (
          button(`Show ${more}`, [from, to])
        ) : (
          <>
            {button(`Show the next ${LIST.step} ↓`, [from, from + LIST.step])}
            <span class="muted small">{more}</span>
            {button(`Show the previous ${LIST.step} ↑`, [to - LIST.step, to])}
          </>
        )}
        <LeftOut count={lackingIn(from, to)} noun={noun} />
      </div>
    );
  }

  const drawn = (from: number, to: number) =>
    items.slice(from, to).map((item, step) => (
      <Fragment key={from + step}>
        {draw(item)}
        <LeftOut count={lackingIn(from + step, from + step + 1)} noun={noun} />
      </Fragment>
    ));

  const nodes = [];
  let next = 0;
  for (const position of positionsShown(items, isWanted, opened)) {
    if (position - next > LIST.tooFewToFold) nodes.push(gap(next, position), ...drawn(position, position + 1));
    else nodes.push(...drawn(next, position + 1));
    next = position + 1;
  }
  return (
    <>
      <LeftOut count={indexes[0] ?? count} noun={noun} />
      {nodes}
    </>
  );
}

function positionsShown<Item>(items: Item[], isWanted: (item: Item) => boolean, opened: [number, number][]) {
  const positions = [...items.keys()];
  if (items.length <= LIST.whole) return positions;
  const wanted = items.map(isWanted);
  return positions.filter(
    (position) =>
      position < LIST.opening ||
      position >= items.length - LIST.ending ||
      opened.some(([from, to]) => from <= position && position < to) ||
      wanted.slice(Math.max(0, position - LIST.neighbours), position + LIST.neighbours + 1).includes(true),
  );
}

export function LeftOut({ count, noun }: { count: number; noun: string }) {
  return count > 0 ? <span class="left-out">{plural(count, noun)} left out of this page</span> : null;
}

/** Gives a function to call with an element that is about to go. What takes its place gets the keyboard's focus. */
export function useFocusInPlace(): (leaving: Element | null) => void {
  const place = useRef<{ parent?: Element | null; previous?: Element | null } | null>(null);
  useLayoutEffect(() => {
    const first = place.current?.previous?.nextElementSibling ?? place.current?.parent?.firstElementChild;
    const target = first?.querySelector(":scope > summary, :scope.gap > button") ?? first;
    place.current = null;
    if (!(target instanceof HTMLElement)) return;
    if (target.tabIndex < 0) target.tabIndex = -1;
    target.focus({ preventScroll: true });
  });
  return (leaving) => (place.current = { parent: leaving?.parentElement, previous: leaving?.previousElementSibling });
}
